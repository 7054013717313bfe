"""HTTP: routes, keys and errors. No ranking happens here."""
