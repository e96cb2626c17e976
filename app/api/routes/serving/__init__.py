"""Routes that answer from the models."""
