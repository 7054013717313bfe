"""Splits of a log, and the test cases that each one gives: for replay and for training."""
