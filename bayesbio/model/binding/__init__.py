"""Joining a declaration to its data: shapes, domains, observed elements and every check of the input."""
