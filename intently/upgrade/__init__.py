"""Brings a data folder of format 1 to the current format. Nothing else knows format 1."""
