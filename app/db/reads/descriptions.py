"""What describes the items that have changed since a version was trained."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from app.db.tables import items
from models.content.terms import Description


def changed_descriptions(connection: Connection, revision: int) -> Iterator[tuple[int, Description]]:
    """The key and the description of each item that changed after that revision of the state."""
    columns = items.c["key", "title", "description", "categories", "attributes"]
    rows = connection.execute(select(*columns).where(items.c.revision > revision))
    for key, title, description, categories, attributes in rows:
        yield key, Description(f"{title or ''}\n{description or ''}", categories or (), attributes or {})
