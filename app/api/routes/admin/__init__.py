"""Routes that configure, train and watch the service."""
