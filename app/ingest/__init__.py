"""Files to checked rows, and back."""
