"""The database, in SQLite or PostgreSQL: one file for each group of tables."""
