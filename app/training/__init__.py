"""Jobs, the trainer that runs them, and the versions that they produce."""
