"""Catalogs and product feeds."""
