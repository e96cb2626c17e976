"""Items' attributes: what they mean, how they are indexed, and the filters on them."""
