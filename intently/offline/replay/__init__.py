"""Train on part of a log, then play the rest through the engine: one file a protocol."""
