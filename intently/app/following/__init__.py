"""A follower: an instance that shares the main one's Redis, and copies the rest from it."""
