"""Code that runs in the peers' own environment, and so imports nothing from Medley."""
