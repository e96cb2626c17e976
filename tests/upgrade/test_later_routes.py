"""A released version answers the routes that came after it, from what it has."""

import tarfile
from pathlib import Path

from app.service import Service
from app.serving.state.watcher import StateWatcher
from tests.support.databases import settings_for
from tests.support.shop import ids, open_shop


def test_together_comes_from_the_members_until_the_next_training_run(tmp_path):
    with tarfile.open(Path(__file__).parent / "0.1.0" / "sqlite-events.tar.xz") as opened:
        opened.extractall(tmp_path, filter="data")
    with open_shop(settings_for(tmp_path / "data", None)) as shop:
        reply = shop.get("/together/i3", n=2)
        assert reply["source"] == "personal" and {int(item[1:]) % 3 for item in ids(reply)} == {0}
        assert reply["items"] == shop.post("/recommend", items=["i3"], n=2)["items"]
        assert ids(shop.get("/together/i3", n=2, weights='{"together": 2}')) == ids(reply)
        assert shop.get("/similar/items/i3", model="content")["model"] == "content"


def test_a_server_indexes_the_items_again_before_the_version_serves(tmp_path):
    with tarfile.open(Path(__file__).parent / "0.1.0" / "sqlite-events.tar.xz") as opened:
        opened.extractall(tmp_path, filter="data")
    indexed = []
    with Service.open(settings_for(tmp_path / "data", None)) as service:
        watcher = StateWatcher(
            service, lambda state: indexed.append("full_facts" in vars(state.catalogue.trained))
        )
        watcher.refresh()
        watcher.close()
    assert indexed == [True]
