"""Kinds that read what a shopper does: what they buy again, and what they are looking at now."""
