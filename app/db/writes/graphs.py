"""Trust between users, and links between items."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, delete, tuple_

from app.db.control.imports import has_staged_parts
from app.db.control.state import count_changes
from app.db.core.bulk import insert_rows, look_up, upsert_rows
from app.db.counters import Column
from app.db.keys import ensure_keys, key_of
from app.db.overrides import override
from app.db.tables import GRAPHS
from app.db.writes.counts import ADDED, CONFLICTING, REPLACED, UNCHANGED, Counts
from app.errors import NotFound
from app.records import SIDE_OF, Edge, Graph


def upsert_edges(connection: Connection, graph: Graph, edges: Sequence[Edge]) -> Counts:
    keys = ensure_keys(
        connection, SIDE_OF[graph], (end for edge in edges for end in (edge.source, edge.target))
    )
    sources, targets = [keys[edge.source] for edge in edges], [keys[edge.target] for edge in edges]
    if edges and has_staged_parts(connection):
        override(connection, graph, [edge.source for edge in edges], [edge.target for edge in edges])
    return Counts.of_outcomes(
        merge_edges(connection, graph, sources, targets, [edge.weight for edge in edges])
    )


def merge_edges(
    connection: Connection, graph: Graph, sources: list[int], targets: list[int], given: list[float]
) -> Column:
    """Keep one edge per pair of keys, with the weight that is `given` last. Gives each row's outcome."""
    table = GRAPHS[graph]
    ends = list(zip(sources, targets, strict=True))
    last = {pair: row for row, pair in enumerate(ends)}
    weights = {pair: given[row] for pair, row in last.items()}
    pairs = sorted(weights)
    stored = {pairs[place]: weight for place, weight in look_up(connection, table, _ends(pairs), "weight")}
    added = [pair for pair in pairs if pair not in stored]
    replaced = [pair for pair, weight in stored.items() if weights[pair] != weight]
    for write, group in ((insert_rows, added), (upsert_rows, replaced)):
        write(connection, table, {**_ends(group), "weight": [weights[pair] for pair in group]})
    count_changes(connection, len(added) + len(replaced))
    outcomes = np.where(np.not_equal(given, [weights[pair] for pair in ends]), CONFLICTING, UNCHANGED)
    for outcome, group in ((ADDED, added), (REPLACED, replaced)):
        outcomes[[last[pair] for pair in group]] = outcome
    return outcomes


def delete_edge(connection: Connection, graph: Graph, source: str, target: str) -> None:
    table = GRAPHS[graph]
    edge = tuple_(*table.primary_key) == tuple(
        key_of(connection, SIDE_OF[graph], end) for end in (source, target)
    )
    if not connection.execute(delete(table).where(edge)).rowcount:
        raise NotFound(f"There is no edge from {source!r} to {target!r} in {graph}.")
    override(connection, graph, [source], [target])
    count_changes(connection, 1)


def _ends(pairs: Sequence[tuple[int, int]]) -> dict[str, list[int]]:
    return {"source_key": [pair[0] for pair in pairs], "target_key": [pair[1] for pair in pairs]}
