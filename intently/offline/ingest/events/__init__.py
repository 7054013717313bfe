"""Event logs and order exports."""
