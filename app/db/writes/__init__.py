"""Writing and deleting feedback, items, users and graphs."""
