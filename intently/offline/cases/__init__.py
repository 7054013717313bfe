"""Splits of a log, and the questions that each one asks: for replay and for training."""
