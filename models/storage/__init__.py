"""Fitted things on disk, and reading those of earlier releases."""
