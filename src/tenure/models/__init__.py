"""Models, behind one Protocol."""
