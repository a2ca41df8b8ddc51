"""Measurements of the real gateway. docs/benchmarks.md has the method and the current figures."""
