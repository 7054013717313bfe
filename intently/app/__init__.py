"""The online service, and the core that replay and training share with it."""
