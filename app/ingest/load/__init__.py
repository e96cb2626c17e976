"""From checked fields to the database."""
