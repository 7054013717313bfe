"""Laying a shop's rules over a ranking."""
