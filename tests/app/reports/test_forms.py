import pytest

from app.reports.page import as_html
from app.reports.text import as_markdown, print_report
from models.base import Run
from models.evaluation.comparison import compare
from models.evaluation.folds import Folds
from models.evaluation.schema import MapItem
from models.evaluation.study import Study
from models.training.plan import Plan
from tests.support.planted import from_rows, planted

TITLE = "</script><!--<script><img src=x onerror=alert(1)> é {0}"


def report_on(observations, **study):
    study = Study(**study)
    return compare(Folds(observations, study.plan(Plan()), study), Run())


@pytest.fixture(scope="module")
def report():
    models = {"_cf_": {"kind": "item_knn"}, "mf": {"kind": "mf", "factors": 3}}
    report = report_on(
        planted(), models=models, grid={"neighbors": [5, 25]}, split="time", activity_edges=[20]
    )
    return report.with_items([MapItem(item="1", title=TITLE)] * len(report.item_map.items))


def test_markdown_has_every_figure_and_keeps_names_as_text(report):
    text = as_markdown(report)
    assert "| \\_cf\\_(neighbors=5) |" in text and "| item_mean |" in text
    for task in (report.rating, report.ranking):
        assert all(f"{value:.4f}" in text for metrics in task.values() for _, value in metrics)


def test_a_narrow_terminal_cuts_no_figure_short(report, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    print_report(report)
    whole = capsys.readouterr().out
    assert all(f"{value:.4f}" in whole for metrics in report.ranking.values() for _, value in metrics)
    print_report(report, brief=True)
    brief = capsys.readouterr().out
    assert f"{report.rating['hybrid'].rmse:.4f}" in brief and len(brief) < len(whole) / 2


def visit(page, report, path):
    """Open the report as a file, and return whatever it logged or asked for."""
    path.write_text(as_html(report), encoding="utf-8")
    noise = []
    for event in ("console", "pageerror", "request"):
        page.on(event, noise.append)
    page.goto(path.as_uri())
    page.wait_for_selector(".report")
    return [each for each in noise if getattr(each, "url", None) != path.as_uri()]


def test_the_page_draws_its_charts_alone_and_shows_titles_as_text(page, report, tmp_path):
    assert visit(page, report, tmp_path / "report.html") == []
    assert page.locator(".heat th[scope=row]").first.text_content() == f"1. {TITLE}"
    assert page.locator("img").count() == 0
    assert {"Weight curve", "Learning curve of mf", "By user activity"} <= set(
        page.locator("h3").all_inner_texts()
    )
    colours = "Object.values(Chart.instances).map((chart) => chart.data.datasets[0].backgroundColor).join()"
    assert page.evaluate("Object.keys(Chart.instances).length") == page.locator("canvas").count() > 5
    light = page.evaluate(colours)
    page.emulate_media(color_scheme="dark")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert page.evaluate(colours) != light


def test_a_report_that_measured_nothing_says_so_in_every_form(page, tmp_path):
    report = report_on(from_rows([(0, 0, 3)]))
    assert report.notes[0] in as_markdown(report)
    assert visit(page, report, tmp_path / "report.html") == []
    assert page.locator(".notes li").all_inner_texts() == report.notes
