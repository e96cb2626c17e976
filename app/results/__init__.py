"""Whether the lists earn money: daily results, and experiments."""
