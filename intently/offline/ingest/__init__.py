"""A shop's files, read into events and items."""
