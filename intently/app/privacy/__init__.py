"""Erasures, and the hashes that stand for people where their ids must not."""
