"""The three places for state: the live store, the database and the objects."""
