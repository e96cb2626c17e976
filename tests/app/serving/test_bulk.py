import csv
import io
import json
import shutil

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.errors import Invalid, Unavailable
from tests.support.shop import ids


def medley(shop, *arguments):
    environment = shop.service.settings.environment()
    result = CliRunner().invoke(cli, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_all_lists_equal_the_servers(shop, monkeypatch):
    monkeypatch.setattr("app.serving.bulk._BATCH_USERS", 8)
    shop.rate("=new", 1, 4)
    shop.call("PUT", "/users/idle", {})
    rows = medley(shop, "recommend", "--all", "--n", 2, "--offset", 1, "--filter", '{"in_stock": true}')
    assert list(rows[0]) == ["user", "rank", "item", "score", "source"]
    users = [*map(str, range(150)), "=new", "idle"]
    results = shop.post("/recommend/batch", users=users, n=2, offset=1, filter={"in_stock": True})["results"]
    assert [(row["user"].lstrip("'"), row["rank"], row["item"], row["source"]) for row in rows] == [
        (each["user"], str(rank), item, each["source"])
        for each in results
        for rank, item in enumerate(ids(each), 2)
    ]

    personal = medley(shop, "recommend", "--all", "-n", 1, "--personal-only")
    assert len(personal) == 151
    assert [row["user"] for row in medley(shop, "recommend", "--all", "-n", 1, "--active-since", "1d")] == [
        "'=new"
    ]
    assert len(medley(shop, "recommend", 1, "idle", "-n", 1, "--active-since", "2001-01-01")) == 1


def test_fields_and_explanations_are_columns(shop):
    entry, second = shop.recommend(0, n=2, explain=True)["items"]
    shop.call("PATCH", f"/items/{second['item']}", {"attributes": {"price": "on request"}})
    row, other = medley(shop, "recommend", 0, "-n", 2, "--fields", "title", "--fields", "price", "--explain")
    assert (row["title"], row["price"], other["price"]) == (entry["title"], entry["item"], "on request")
    assert json.loads(row["parts"]) == pytest.approx(entry["parts"])


def test_predictions_for_a_file_and_for_the_whole_table(window, tmp_path):
    pairs = [("7", "3"), ("stranger", "3"), ("2", "nothing"), ("7", "3")]
    (tmp_path / "pairs.csv").write_text("user,item\n" + "".join(f"{user},{item}\n" for user, item in pairs))
    rows = medley(window, "predict", tmp_path / "pairs.csv")
    for row, (user, item) in zip(rows, pairs, strict=True):
        served = window.get("/predict", user=user, item=item)
        assert (row["user"], row["item"], row["source"]) == (user, item, served["source"])
        numbers = [float(row[name]) for name in ("rating", "low", "high")]
        assert numbers == pytest.approx([served["rating"], *served["interval"]], abs=1e-5)
    table = medley(window, "predict", "--all")
    assert len(table) == 150 * 81
    assert table[7 * 81 + 3] == rows[0]


def test_a_command_says_what_it_lacks(shop):
    for command in ("recommend", "predict"):
        with pytest.raises(Invalid, match="--all"):
            medley(shop, command)
    shutil.rmtree(shop.service.settings.data_dir / "versions")
    with pytest.raises(Unavailable, match="medley train"):
        medley(shop, "recommend", "--all")
