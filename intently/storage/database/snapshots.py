"""Files of the snapshots' folder, for those who look at it without loading a model."""

CURRENT = "current"  # holds the current snapshot's id
HELD = "held"  # exists after a rollback, and stops scheduled trainings
MANIFEST = "manifest.json"  # in each snapshot
