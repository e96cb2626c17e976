"""HTTP routes: one small router with its schemas per resource, and no logic."""
