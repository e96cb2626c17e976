"""Where the work of a request runs: batching, threads and warm-up."""
