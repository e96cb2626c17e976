"""What models are fitted on, and the histories that they score."""
