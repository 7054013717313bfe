"""What the console shows, gathered from the store, the snapshot and the data folder."""
