"""Replays AgentDyn's recorded runs through the guard. docs/evidence/gate.md has the method."""
