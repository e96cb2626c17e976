"""Items as their words, categories and attributes describe them, which needs no feedback."""

from models.content.vectors import Content

__all__ = ["Content"]
