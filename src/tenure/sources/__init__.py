"""Where tools come from, behind one Protocol."""
