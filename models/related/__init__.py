"""What every version learns about pairs of items: which go together, and which can replace each other."""
