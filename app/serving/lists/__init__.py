"""From ids and options to a query for the pipeline, and from its result to a reply."""
