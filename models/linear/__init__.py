"""Linear item-to-item methods."""
