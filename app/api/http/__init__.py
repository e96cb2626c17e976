"""Keys, errors, limits and logging, and everything that goes around FastAPI or uvicorn."""
