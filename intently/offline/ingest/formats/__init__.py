"""One file for each way in which a table may be saved."""
