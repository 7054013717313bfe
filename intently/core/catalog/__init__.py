"""What the shop sells: the stored items, and their index for ranking."""
