"""Trained versions: storing them, choosing the live one, and deciding when to replace it."""
