"""Declarations and cases, read from files as people save them."""
