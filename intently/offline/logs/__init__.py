"""Shop files in, one events table and one catalog out; the archive."""
