import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def drop(screen, tmp_path):
    """Drop files, given as names and texts, as the system's file manager would. No text makes a folder."""
    screen.open("import")

    def drop(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text) if text else (tmp_path / name).mkdir()
        zone = screen.text("Drop files here")
        zone.scroll_into_view_if_needed()
        box = zone.bounding_box()
        data = {"items": [], "files": [str(tmp_path / name) for name in files], "dragOperationsMask": 1}
        session = screen.page.context.new_cdp_session(screen.page)
        for kind in ("dragEnter", "dragOver", "drop"):
            session.send(
                "Input.dispatchDragEvent", {"type": kind, "x": box["x"], "y": box["y"], "data": data}
            )

    return drop


def test_each_dropped_file_is_recognised_and_imported(screen, shop, drop, size):
    drop({"titles.csv": f"item,title,hidden\nnew-{size},A title,true\n"})
    expect(screen.card("titles.csv").get_by_label("It holds")).to_have_value("items")
    drop({"a.csv": f"user,item,rating\ndrop-{size},1,4\n", "b.csv": f"user_id,age\ndrop-{size},30\n"})
    expect(screen.card("a.csv").get_by_label("It holds")).to_have_value("ratings")
    expect(screen.card("b.csv").get_by_label("It holds")).to_have_value("users")
    screen.audit()
    screen.press("Import all")
    ended = []
    while len(ended) < 3:
        ended += shop.run_next_jobs(screen.page)
    expect(screen.text("Imported", exact=True)).to_have_count(3)
    assert {job.result["kind"]: job.result["rows"] for job in ended} == {"items": 1, "ratings": 1, "users": 1}


def test_a_typed_option_and_a_double_click_give_one_import(screen, shop, drop, size):
    drop({"log.csv": f"customer;sku;product_id;date\ntyped-{size};1;9;02/03/2024\n"})
    card = screen.card("log.csv")
    expect(card.get_by_label("It holds")).to_have_value("ratings")
    card.locator("[aria-invalid=true]").select_option(label="sku")
    expect(card.get_by_role("alert")).to_contain_text("02/03/2024")
    card.get_by_label("Dates").select_option("day-first")
    expect(card).to_contain_text("2024-03-02")
    card.get_by_label("Event name").press_sequentially("view")
    card.get_by_role("button", name="Import", exact=True).dblclick()
    [job] = shop.run_next_jobs(screen.page)
    expect(card).to_contain_text("Added1")
    assert shop.get("/jobs")["jobs"][0]["id"] == job.id
    assert [row["event"] for row in shop.get("/ratings", user=f"typed-{size}")["ratings"]] == ["view"]


def test_a_large_file_with_cells_of_many_lines_has_a_preview_and_a_folder_is_named(screen, drop):
    cell = "a line, of many\n" * 200
    rows = "".join(f'{number},Title {number},"{cell}"\n' for number in range(400))
    drop({"large.csv": f"item,title,description\n{rows}", "exports": None})
    expect(screen.card("large.csv")).to_contain_text("First rows")
    expect(screen.card("large.csv").get_by_role("alert")).to_have_count(0)
    expect(screen.card("exports").get_by_role("alert")).to_contain_text("This is a folder")


def test_bad_rows_are_counted_before_storing_and_stay_with_the_job(screen, shop, drop, size):
    user = f"bad-{size}"
    cells = ["4", "five", "3", "2", "six", "1"]
    drop({"mixed.csv": "user,item,rating\n" + "".join(f"{user},{n},{x}\n" for n, x in enumerate(cells, 1))})
    screen.press("Import")
    [check] = shop.run_next_jobs(screen.page)
    assert check.result["dry_run"]
    screen.open("overview")
    screen.open("import")
    expect(screen.card("mixed.csv")).to_contain_text("Good rows4Bad rows2")
    expect(screen.card("mixed.csv")).to_contain_text("line 3")
    assert shop.get("/ratings", user=user)["ratings"] == []
    screen.audit()
    screen.press("Import the 4 good rows")
    [job] = shop.run_next_jobs(screen.page)

    screen.page.reload()
    screen.press(f"Import {job.id}", role="link")
    expect(screen.card(f"Import {job.id}")).to_contain_text("Added4")
    with screen.page.expect_download() as saved:
        screen.press("Save the skipped rows")
    assert [word in saved.value.path().read_text() for word in ("five", "six")] == [True, True]


def test_a_bad_row_past_the_preview_is_counted_too_and_mostly_bad_rows_are_a_warning(screen, shop, drop):
    user = "late" * 25
    good, bad = f"{user},1,4\n" * 11_000, f"{user},1,five\n" * 11_001
    drop({"late.csv": f"user,item,rating\n{good}{bad}"})
    screen.press("Import")
    ended = []
    while len(ended) < 2:
        ended += shop.run_next_jobs(screen.page)
    for words in ("11,001 rows cannot be read", "the columns may be misread"):
        expect(screen.card("late.csv")).to_contain_text(words)
    assert shop.get("/ratings", user=user)["ratings"] == []
