"""The Python API, which `tenure` exports, and the integrations with frameworks."""
