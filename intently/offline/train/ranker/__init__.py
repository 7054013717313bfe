"""Teaching `auto` how to weigh its sources on one shop."""
