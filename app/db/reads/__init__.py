"""Reading the data back, for requests, training, exports and statistics."""
