"""Methods that give each user and item a short vector."""
