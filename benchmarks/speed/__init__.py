"""What Tenure itself costs in time and memory (docs/speed.md)."""
