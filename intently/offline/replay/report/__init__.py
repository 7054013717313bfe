"""A replay for people to read: sentences, tables, and the HTML page."""
