"""Simple estimates that every other method has to beat."""
