"""How well `tenure init` guesses what real tools do (docs/evidence/guesses.md)."""
