"""The Medley service."""
