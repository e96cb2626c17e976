"""Methods that answer from the most similar users or items."""
