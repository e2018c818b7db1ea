"""Judging recorded runs again, under any declaration. Start at `engine`."""
