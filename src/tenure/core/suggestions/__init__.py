"""Rules that would have saved people's approvals. Start at `choosing`."""
