"""The trainer process: it takes jobs from the queue and runs each in a worker."""
