"""Session-aware recommendations for online shops."""
