"""25 million generated ratings, against a tenth of them."""

from benchmarks.generator import generate
from benchmarks.harness import show, timed
from benchmarks.instance import instance

# What the dashboard's views ask for, and a list.
PATHS = (
    "/stats",
    "/models",
    "/users?limit=1",
    "/ratings?user=9&limit=1000",
    "/recommend/9?explain=true",
    "/evaluate",
)


def _train(medley, rows):
    path = rows.write(medley.folder / "ratings.csv")
    return medley.cost("import", "ratings", path), medley.cost("train")


def many_ratings():
    with instance() as medley:
        medley.run("compile")
        _, (tenth, _) = _train(medley, generate(2_500_000, 16_000, 6_000))
    with instance() as medley:
        (import_seconds, import_peak), (seconds, peak) = _train(medley, generate(25_000_000, 160_000, 60_000))
        show(
            "Importing 25 million ratings",
            import_peak,
            at_most=1.5,
            unit=" GB",
            note=f"{import_seconds:.0f} s",
        )
        show("Default training on them", peak, at_most=6, unit=" GB")
        note = f"{seconds:.0f} s and {tenth:.0f} s"
        show("  its time, over that at a tenth of the size", seconds / tenth, at_most=15, unit="x", note=note)
        with medley.serve(trainer=False) as server:
            for path in (*PATHS, "/recommend/10"):
                seconds, reply = timed(server.client.get, path)
                reply.raise_for_status()
                show(f"  the first GET {path}", 1e3 * seconds, unit=" ms")


PARTS = [many_ratings]
