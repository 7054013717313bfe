"""Events in, lists out: the code that the routes and replay both run."""
