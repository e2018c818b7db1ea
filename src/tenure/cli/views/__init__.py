"""How results read in a terminal. All text goes through `parts`, which makes it safe."""
