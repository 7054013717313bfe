"""The batch side: logs, training, replay."""
