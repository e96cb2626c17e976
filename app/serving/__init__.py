"""Answers from the active version and the latest writes."""
