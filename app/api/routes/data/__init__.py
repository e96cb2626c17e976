"""Routes that read and write the stored data."""
