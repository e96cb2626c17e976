"""One small router for each resource, with its schemas and no logic."""
