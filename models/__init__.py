"""Recommendation methods: arrays in, arrays out. Nothing here knows of ids, SQL or HTTP."""
