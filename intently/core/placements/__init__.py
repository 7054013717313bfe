"""What each strip of a page shows, and the rules that the shop lays over it."""
