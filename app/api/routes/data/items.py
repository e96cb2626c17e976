"""Routes for the catalogue. Searching and bulk writes live on `/items` itself, so that no id is reserved."""

from typing import Annotated

from fastapi import Query

from app.api.http.routing import create_router
from app.api.routes.dependencies import ServiceDep
from app.api.routes.parameters import PAGE_SIZE, Batch, Cursor, IdInPath, Limit, check_same_id
from app.db.keys import require_key
from app.db.reads.browsing import ItemPage, StoredItem, page_items, read_item
from app.db.writes import removal
from app.db.writes.catalogue import upsert_items
from app.db.writes.counts import Counts
from app.records import Id, Item, ItemFields, Name, UrlId
from models.strict import Strict

router = create_router("items")


class ItemBatch(Strict):
    items: Batch[Item]


class ItemChange(ItemFields):
    """`null` clears a field, or removes an attribute."""

    item: Id | None = None
    """If given, the same as in the path."""

    def of(self, item: str) -> Item:
        check_same_id("item", item, self.item)
        return Item(**self.model_dump(exclude_unset=True) | {"item": item})


@router.get("/items")
def list_items(
    service: ServiceDep,
    search: Annotated[
        Name | None, Query(description="An id, or words that the title holds. Case and accents do not count.")
    ] = None,
    item: Annotated[list[UrlId] | None, Query(max_length=1_000, description="Only these ids.")] = None,
    hidden: bool | None = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> ItemPage:
    """The catalogue, in order of first mention. A search gives exact titles first, then whole words."""
    with service.database.read() as connection:
        return page_items(connection, search, item, hidden, limit, cursor)


@router.post("/items")
def add_items(batch: ItemBatch, service: ServiceDep) -> Counts:
    """Create or change up to 10,000 items, all or nothing. Only the fields and attributes given change."""
    with service.database.write() as connection:
        return upsert_items(connection, batch.items)


@router.get("/items/{item:path}")
def get_item(item: IdInPath, service: ServiceDep) -> StoredItem:
    with service.database.snapshot() as connection:
        return read_item(connection, item)


@router.put("/items/{item:path}")
def put_item(item: IdInPath, fields: ItemChange, service: ServiceDep) -> StoredItem:
    """Create the item, or replace all of its fields. Its ratings stay."""
    with service.database.write() as connection:
        upsert_items(connection, [fields.of(item)], replace=True)
        return read_item(connection, item)


@router.patch("/items/{item:path}")
def update_item(item: IdInPath, fields: ItemChange, service: ServiceDep) -> StoredItem:
    """Change the fields and attributes given, of an item that exists."""
    with service.database.write() as connection:
        require_key(connection, "item", item)
        upsert_items(connection, [fields.of(item)])
        return read_item(connection, item)


@router.delete("/items/{item:path}", status_code=204)
def delete_item(item: IdInPath, service: ServiceDep) -> None:
    """Remove the item with its ratings, events and links. To keep what they teach, set `hidden` instead."""
    with service.database.write() as connection:
        removal.delete_item(connection, item)
