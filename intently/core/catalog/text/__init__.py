"""What the catalog says, as letter n-grams: for similarity, search and lists with no events."""
