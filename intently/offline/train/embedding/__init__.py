"""Training the embedding of items, and of a visitor's sequence, that predicts the next item."""
