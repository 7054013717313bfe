"""Experiments: their start and end, their results, and the adoption of an arm."""
