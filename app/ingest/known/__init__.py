"""What Medley knows of headers and of other programs' files, as data."""
