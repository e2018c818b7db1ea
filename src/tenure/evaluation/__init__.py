"""Evaluations: the live path, with effects simulated and reads planted."""
