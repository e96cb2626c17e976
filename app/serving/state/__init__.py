"""The loaded version, and what has changed since it was trained."""
