"""Named checks of a log: what looks wrong, how much of it, and what to do."""
