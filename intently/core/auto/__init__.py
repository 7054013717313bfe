"""What `auto` is made of: its candidate pool, its features and its tree walk."""
