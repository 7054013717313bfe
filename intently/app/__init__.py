"""The HTTP service, and the engine that replay and training share with it."""
