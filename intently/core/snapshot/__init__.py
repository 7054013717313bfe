"""What training learned, as read-only arrays: the format, and the folder that holds them."""
