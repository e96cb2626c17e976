"""What rules and a running experiment cost, beside plain lists, on both databases."""

from functools import partial

from benchmarks import datasets
from benchmarks.databases import compare, serving, stocked
from benchmarks.load import wrk
from benchmarks.serving import HYBRID

HOME = {"boost": [{"filter": {"price": {"gte": 60}}, "by": 0.5}], "pin": ["1500"], "limit_per": {"price": 1}}
ARMS = {"control": {}, "b": {"boost": [{"filter": {"price": {"gte": 80}}, "by": 1}]}}


def scenario():
    rows = datasets.hold_out("ml-1m", "fifth")[0]
    with stocked(rows) as instances, serving(instances) as servers:
        for name, server in servers.items():
            server.client.patch("/config", json={"scenarios": {"home": HOME}}).raise_for_status()
            experiment = {"name": "margin", "scenario": "home", "arms": ARMS}
            server.client.post("/experiments", json=experiment).raise_for_status()
            paths = f"{HYBRID}&scenario=home", HYBRID
            loads = (partial(wrk, server.url, path, rows.user_ids.max()) for path in paths)
            compare(f"a scenario with an experiment over plain lists: {name}", *loads, 0.7)


PARTS = [scenario]
