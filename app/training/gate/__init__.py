"""Whether a new version is fit to go live."""
