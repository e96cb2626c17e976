import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

from app.cli.main import cli
from app.errors import Conflict, Invalid
from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions
from app.service import Service
from tests.support.planted import planted
from tests.support.training import train

KNN = {"cf": {"kind": "item_knn"}}


@pytest.fixture
def folder(tmp_path):
    """The planted ratings in all.csv, and cut into train.csv and test.csv."""
    interactions, folder = planted().interactions, tmp_path / "study"
    folder.mkdir()
    rows = pd.DataFrame(
        {
            "user": interactions.users,
            "item": interactions.items,
            "rating": interactions.values,
            "timestamp": interactions.times,
        }
    )
    tested = rows.index % 5 == 4
    for name, part in {"all": rows, "train": rows[~tested], "test": rows[tested]}.items():
        part.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture
def evaluate(sqlite_settings):
    def run(*arguments):
        arguments = ["evaluate", *map(str, arguments)]
        return (
            CliRunner()
            .invoke(cli, arguments, env=sqlite_settings.environment(), catch_exceptions=False)
            .stdout
        )

    return run


@pytest.fixture
def study(folder, evaluate):
    def run(*options, **body):
        (folder / "study.json").write_text(json.dumps({"models": KNN, **body}))
        return json.loads(evaluate(folder / "study.json", "--json", *options))

    return run


def store(settings, path):
    with Service.open(settings) as service:
        import_files(service.database, open_reader(service.database, "ratings", ImportOptions()), [path])


def test_train_and_test_files_need_no_database(study, folder, sqlite_settings):
    shutil.rmtree(sqlite_settings.data_dir)
    report = study(train="train.csv", test="test.csv")
    train, test = (pd.read_csv(folder / name) for name in ("train.csv", "test.csv"))
    errors = test["item"].map(train.groupby("item")["rating"].mean()) - test["rating"]
    assert report["rating"]["item_mean"]["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert (report["protocol"]["train"], report["protocol"]["rating"]["test"]) == (6000, 1500)
    assert str(train["item"].mode()[0]) in {item["item"] for item in report["item_map"]["items"]}
    assert not sqlite_settings.data_dir.exists()


def test_a_file_is_read_as_its_import_would_be(study, folder, sqlite_settings):
    path = folder / "mixed.csv"
    repeats = "0,900,1,1700000009,\n0,900,5,1700000001,\n0,901,2,,\n0,901,4,,\n"
    events = "1,900,,1700000001,view\n1,900,,1700000001,view\n1,901,,1700000002,buy\n1,901,,1700000003,buy\n"
    rows = pd.read_csv(folder / "all.csv").assign(event="").to_csv(index=False)
    path.write_text(rows + repeats + events + "1,902,,1700000004,impression\n1,902,,1700000005,refund\n")
    store(sqlite_settings, path)
    from_file, stored = study(train="mixed.csv", folds=2), study(folds=2)
    for part in ("protocol", "data", "rating", "ranking", "item_map"):
        assert from_file[part] == stored[part]


def test_an_order_export_is_read_as_its_import_would_be(study, folder, sqlite_settings):
    rows = pd.read_csv(folder / "all.csv").drop(columns="rating")
    rows["order"] = rows["user"] * 10 + rows.index % 3
    rows["quantity"] = np.random.default_rng(0).choice([1, 1, 1, 6, -1], len(rows))
    rows["user"] = rows["user"].astype("Int64").where(rows["user"] < 250)
    rows.to_csv(folder / "orders.csv", index=False)
    store(sqlite_settings, folder / "orders.csv")
    from_file, stored = study(train="orders.csv", folds=2), study(folds=2)
    for part in ("protocol", "data", "ranking"):
        assert from_file[part] == stored[part]


def test_test_rows_that_were_trained_on_are_left_out(study):
    report = study(train="train.csv", test="all.csv")
    assert report["protocol"]["rating"]["test"] == 1500
    assert report["notes"] == ["Test rows that the train file has too were left out: 6,000."]
    with pytest.raises(Invalid, match="every row"):
        study(train="all.csv", test="test.csv")


def test_an_items_file_reaches_the_models_and_the_item_map(study, folder):
    words = ["comedy", "horror", "western"]
    (folder / "items.csv").write_text("sku,name\n" + "".join(f"{n},{words[n % 3]}\n" for n in range(90)))
    items = {"path": "items.csv", "item_column": "sku", "title_column": "name"}
    models = {"cf": {"kind": "item_knn", "similarity": "content"}}
    blind, seeing = (study(train="all.csv", models=models, items=given) for given in (None, items))
    assert seeing["rating"]["cf"]["rmse"] < 0.8 * blind["rating"]["cf"]["rmse"]
    assert all(item["title"] == words[int(item["item"]) % 3] for item in seeing["item_map"]["items"])


def test_output_files_take_the_form_that_their_names_say(study, folder):
    report = study(
        *(f"--output={folder}/report.{ending}" for ending in ("json", "md", "html")), train="all.csv"
    )
    assert json.loads((folder / "report.json").read_text()) == report
    assert f"| hybrid | {report['rating']['hybrid']['rmse']:.4f} |" in (folder / "report.md").read_text(
        "utf-8"
    )
    assert (folder / "report.html").read_text("utf-8").startswith("<!doctype html>")
    with pytest.raises(Invalid, match="must end in"):
        study("--output=report.pdf", train="absent.csv")


@pytest.mark.parametrize(
    "body",
    [{"test": "test.csv"}, {"train": "train.csv", "test": "test.csv", "folds": 3}, {"trian": "all.csv"}],
)
def test_a_faulty_study_file_is_refused(study, body):
    with pytest.raises(ValidationError):
        study(**body)


def test_without_a_file_it_prints_the_live_report(evaluate, folder, sqlite_settings):
    store(sqlite_settings, folder / "all.csv")
    with pytest.raises(Conflict, match="medley train"):
        evaluate()
    with Service.open(sqlite_settings) as service:
        version = train(service).result["version"]
    report, shown = json.loads(evaluate("--json")), evaluate()
    assert report["model_version"] == version and version in shown
    assert all(f"{metrics['smape']:.4f}" in shown for metrics in report["rating"].values())
