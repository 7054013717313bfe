"""Training `auto`'s ranker, which learns how to weigh the sources on one shop."""
