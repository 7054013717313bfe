"""Jobs: what was asked for, and how far it is. `offline.worker` runs them."""
