"""Evaluate AI agents against prompt injection, and hold them to the autonomy they earn."""
