"""Lists over HTTP beside one model served the usual way, under other work, and just after a write."""

import statistics
import threading
import time
from contextlib import contextmanager

import numpy as np

from app.db.reads.serving import list_users
from app.list_options import ListOptions
from app.service import Service
from app.serving import bulk
from app.serving.lists.lister import Lister
from benchmarks import datasets
from benchmarks.generator import generate
from benchmarks.harness import Peer, in_turn, show, timed
from benchmarks.instance import instance
from benchmarks.load import stopwatch, wrk
from tests.support.servers import free_port, wait_for

USERS = 6040
HYBRID, ALS = "/recommend/%d?n=10", "/recommend/%d?n=10&model=implicit_als"
ROUNDS = 3


@contextmanager
def trained(name="ml-1m"):
    """The default members on a public set, without its every fifth row."""
    with instance(datasets.hold_out(name, "fifth")[0]) as medley:
        medley.configure(retrain={"enabled": False})
        medley.run("train")
        yield medley


@contextmanager
def baseline(server, name="ml-1m"):
    """The URL of implicit's ALS behind FastAPI, of the same size as this server's, on the same rows."""
    rows, port = datasets.hold_out(name, "fifth")[0], free_port()
    factors = server.client.get("/config?resolved=true").json()["models"]["implicit_als"]["factors"]
    with Peer() as peer:
        peer.call("serving.fit", rows.users, rows.items, factors)
        peer.call("serving.serve", port, rows.user_ids, rows.item_ids)
        yield f"http://127.0.0.1:{port}"


def throughput():
    with trained() as medley, medley.serve_as_shipped(trainer=False) as server, baseline(server) as usual:
        routes = (usual, "/async/%d?n=10"), (usual, "/def/%d?n=10"), (server.url, ALS), (server.url, HYBRID)
        rates = np.array([[wrk(*route, USERS).rate for route in routes] for _ in range(ROUNDS)])
    for label, column, beside, target in (
        ("model=implicit_als over the async baseline", 2, 0, 1.5),
        ("model=implicit_als over the def route", 2, 1, 4),
        ("the default hybrid over the async baseline", 3, 0, 1.5),
    ):
        ours, theirs = np.median(rates[:, [column, beside]], axis=0)
        ratio = np.median(rates[:, column] / rates[:, beside])
        show(label, ratio, at_least=target, unit="x", note=f"{ours:,.0f} and {theirs:,.0f} requests a second")


def dated_throughput():
    """Dated data has the most members."""
    name, users = "ml-1m-dated", 2999
    with (
        trained(name) as medley,
        medley.serve_as_shipped(trainer=False) as server,
        baseline(server, name) as usual,
    ):
        routes = (server.url, HYBRID), (usual, "/async/%d?n=10")
        rates = np.array([[wrk(*route, users).rate for route in routes] for _ in range(ROUNDS)])
    note = "{:,.0f} and {:,.0f} requests a second".format(*np.median(rates, axis=0))
    ratio = np.median(rates[:, 0] / rates[:, 1])
    show("the default hybrid on dated data over the async baseline", ratio, at_least=1, unit="x", note=note)


@contextmanager
def _repeating(action):
    """Call `action` again and again in the background."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def latency():
    with trained() as medley, medley.serve_as_shipped() as server:
        client = server.client

        def compare(label, idle):
            load = wrk(server.url, HYBRID, USERS)
            note = f"{load.p99:.1f} and {idle:.1f} ms, {load.failed:.0f} failed"
            show(f"p99 {label}, over idle", load.p99 / idle, at_most=3, unit="x", note=note)

        def during(label, idle, job):
            def status():
                return client.get(f"/jobs/{job['id']}").json()

            wait_for(lambda: status()["progress"])
            compare(label if status()["status"] == "running" else f"{label} (it ended early)", idle)
            wait_for(lambda: status()["status"] == "succeeded")

        idle = statistics.median(wrk(server.url, HYBRID, USERS).p99 for _ in range(ROUNDS))
        batch = {"users": list(range(1, 1001))}
        with _repeating(lambda: client.post("/recommend/batch", json=batch).raise_for_status()):
            compare("during batches of 1,000 users", idle)
        during("during training", idle, client.post("/train").json())

        versions = [each["version"] for each in client.get("/models").json()["versions"]]

        def swap():
            versions.reverse()
            client.post(f"/models/{versions[0]}/activate").raise_for_status()
            time.sleep(0.5)

        with _repeating(swap):
            show(
                "requests that fail with a swap every 0.5 s", wrk(server.url, HYBRID, USERS).failed, at_most=0
            )

        # New users, and items of which a quarter are new.
        rows = generate(3_000_000, 20_000, 5_000)
        file = rows._replace(user_ids=rows.user_ids + USERS).write(medley.folder / "more.csv")
        during("during an import", idle, client.post("/import/ratings", content=file.read_bytes()).json())


def changed_users():
    changed, unchanged = (np.random.default_rng(0).permutation(USERS)[:2000] + 1).reshape(2, -1).tolist()
    with trained() as medley, medley.serve(trainer=False) as server, stopwatch(server.url) as seconds:
        rows = [{"user": user, "item": 1, "rating": 4} for user in changed]
        server.client.post("/ratings", json={"ratings": rows}).raise_for_status()
        turns = zip(unchanged, changed, changed, strict=True)
        same, *others = np.median([[seconds(HYBRID % user) for user in turn] for turn in turns], axis=0) * 1e6
    for label, micros in zip(("first", "next"), others, strict=True):
        note = f"{micros:.0f} and {same:.0f} µs"
        show(
            f"a changed user's {label} list, over an unchanged one's",
            micros / same,
            at_most=3,
            unit="x",
            note=note,
        )


def fold_in():
    """One user in 20 is new to the version, and one in 20 has doubled their ratings since."""
    train, test = datasets.hold_out("ml-1m", "fifth")
    groups = {"new users": 0, "users with twice the ratings": 1}
    late = (train.users % 20 == 0) | ((train.users % 20 == 1) & (np.arange(len(train.users)) % 2 == 0))

    def errors(client):
        for group in groups.values():
            rows = test.take(np.flatnonzero(test.users % 20 == group)[:10_000])
            ids = zip(rows.user_ids[rows.users].tolist(), rows.item_ids[rows.items].tolist(), strict=True)
            reply = client.post(
                "/predict", json={"pairs": [{"user": user, "item": item} for user, item in ids]}
            )
            yield datasets.rmse([each["rating"] for each in reply.json()["predictions"]], rows)

    with instance(train.take(~late)) as medley:
        medley.run("train")
        medley.run("import", "ratings", train.take(late).write(medley.folder / "late.csv"))
        with medley.serve(trainer=False) as server:
            aggregated = list(errors(server.client))
            medley.run("train")
            for label, ours, retrained in zip(groups, aggregated, errors(server.client), strict=True):
                note, excess = f"{ours:.4f} and {retrained:.4f}", 100 * (ours / retrained - 1)
                show(f"RMSE of {label}, above a retrain's", excess, at_most=1, unit="%", note=note)


def everyone():
    """The work of `medley recommend --all`, from users' ids to arrays, which is what implicit gives."""
    rows = datasets.hold_out("ml-1m", "fifth")[0]
    with trained() as medley, Service.open(medley.settings) as service, Peer() as peer:
        lister = Lister.personal(bulk.open_live(service), ListOptions(model="implicit_als"))
        peer.call(
            "serving.fit",
            rows.users,
            rows.items,
            lister.live.loaded.hybrid.model("implicit_als").config.factors,
        )
        with service.database.read() as connection:
            users = list_users(connection)
        ours, theirs, ratio = in_turn(
            lambda: timed(list, bulk.rank_all(service, lister, users))[0],
            lambda: peer.call("serving.recommend_all"),
            rounds=9,
        )
        note = f"{ours * 1e3:.0f} and {theirs * 1e3:.0f} ms"
        show("lists for all users: speed over implicit's", ratio, at_least=1, unit="x", note=note)
        command = "recommend", "--all", "--model", "implicit_als", "--output", medley.folder / "lists.csv"
        show("the whole command, from start to CSV file", timed(medley.run, *command)[0], unit=" s")


PARTS = [throughput, dated_throughput, latency, changed_users, fold_in, everyone]
