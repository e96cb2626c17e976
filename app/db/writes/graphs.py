"""Trust between users, and links between items."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, tuple_

from app.db.control.state import count_changes
from app.db.core.bulk import insert_rows, look_up, upsert_rows
from app.db.keys import ensure_keys, key_of
from app.db.tables import GRAPHS
from app.db.writes.counts import Counts
from app.errors import NotFound
from app.records import SIDE_OF, Edge, Graph


def upsert_edges(connection: Connection, graph: Graph, edges: Sequence[Edge]) -> Counts:
    keys = ensure_keys(
        connection, SIDE_OF[graph], (end for edge in edges for end in (edge.source, edge.target))
    )
    sources, targets = [keys[edge.source] for edge in edges], [keys[edge.target] for edge in edges]
    return merge_edges(connection, graph, sources, targets, [edge.weight for edge in edges])


def merge_edges(
    connection: Connection, graph: Graph, sources: list[int], targets: list[int], given: list[float]
) -> Counts:
    """Keep one edge per pair of keys, with the weight that is `given` last."""
    table = GRAPHS[graph]
    weights = dict(zip(zip(sources, targets, strict=True), given, strict=True))
    pairs = sorted(weights)
    stored = {pairs[place]: weight for place, weight in look_up(connection, table, _ends(pairs), "weight")}
    added = [pair for pair in pairs if pair not in stored]
    replaced = [pair for pair, weight in stored.items() if weights[pair] != weight]
    for write, group in ((insert_rows, added), (upsert_rows, replaced)):
        write(connection, table, {**_ends(group), "weight": [weights[pair] for pair in group]})
    count_changes(connection, len(added) + len(replaced))
    return Counts.of(len(given), len(added), len(replaced))


def delete_edge(connection: Connection, graph: Graph, source: str, target: str) -> None:
    table = GRAPHS[graph]
    edge = tuple_(*table.primary_key) == tuple(
        key_of(connection, SIDE_OF[graph], end) for end in (source, target)
    )
    if not connection.execute(delete(table).where(edge)).rowcount:
        raise NotFound(f"There is no edge from {source!r} to {target!r} in {graph}.")
    count_changes(connection, 1)


def _ends(pairs: Sequence[tuple[int, int]]) -> dict[str, list[int]]:
    return {"source_key": [pair[0] for pair in pairs], "target_key": [pair[1] for pair in pairs]}
