"""Signing in: passwords, sessions, and the guards against guessing and forged requests."""
