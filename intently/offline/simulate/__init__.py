"""A simulated shop of any size: a catalog, and a log of visitors who have reasons."""
