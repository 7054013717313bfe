"""What the lists earn: which were served and seen, and what visitors did next."""
