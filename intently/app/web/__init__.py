"""What browsers load: static files, with no build step."""
