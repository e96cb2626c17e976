"""Finds which column of a table holds which field."""
