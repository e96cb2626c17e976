"""Reports as people read them: from the database to JSON, Markdown, HTML or a terminal."""
