import orjson
import pytest
from structlog.testing import capture_logs

from app.api.http import metrics
from app.api.http.problems import Problem
from tests.support.api import open_client

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def client(sqlite_settings):
    with open_client(sqlite_settings, max_body_size="10KiB", max_upload_size="20KiB") as opened:
        yield opened


def problem_of(reply, status):
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json")
    # orjson refuses NaN and lone surrogates, as strict clients do.
    problem = Problem(**orjson.loads(reply.content))
    assert problem.status == status
    return problem


def test_invalid_input_is_named_and_never_echoed(client):
    for row, field in [
        ('"user": "a", "item": "b", "rating": NaN', "ratings[0].rating"),
        (r'"user": "\ud800", "item": "b"', "ratings[0].user"),
        ('"user": "a"', "ratings[0].item"),
        ('"user": "a", "item": "b", "stars": 1', "ratings[0].stars"),
        (r'"user": "a", "item": "b", "\ud800": 1', "ratings[0]"),
    ]:
        problem = problem_of(
            client.post("/ratings", content=f'{{"ratings": [{{{row}}}]}}', headers=JSON), 422
        )
        assert problem.field == field
        assert problem.detail.startswith(field)


def test_a_batch_of_slips_gives_a_short_reply(client):
    problem = problem_of(client.post("/ratings", json={"ratings": [{"user": "a"}] * 100}), 422)
    assert len(problem.errors) == 20


def test_a_body_that_is_not_json_says_so(client):
    broken = client.post("/ratings", content='{"ratings": [', headers=JSON)
    assert "not valid JSON" in problem_of(broken, 422).detail
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # what `curl -d` sends
    assert "Content-Type" in problem_of(client.post("/ratings", content="{}", headers=form), 415).detail
    assert problem_of(client.post("/ratings"), 422).field == "body"


def test_an_unknown_parameter_is_refused_with_the_known_ones(client):
    problem = problem_of(client.delete("/ratings?user_id=5&item=9"), 422)
    assert problem.field == "user_id"
    assert "item, order, user" in problem.detail
    assert problem_of(client.get("/ratings?flag"), 422).field == "flag"
    assert client.get("/ratings?%75ser=5&").status_code == 200


def test_only_a_list_may_be_given_twice(client):
    assert problem_of(client.delete("/ratings?user=a&user=b&item=1"), 422).field == "user"
    assert client.get("/items?item=1&item=2").status_code == 200
    assert client.get("/recommend?exclude=1&exclude=2").status_code == 200


def test_a_wrong_path_or_method(client):
    assert "/docs" in problem_of(client.get("/nowhere"), 404).detail
    reply = client.put("/ratings")
    problem_of(reply, 405)
    assert reply.headers["Allow"] == "DELETE, GET, POST"


@pytest.mark.parametrize("chunked", [False, True])
def test_bodies_and_uploads_have_their_own_limits(client, sqlite_settings, chunked):
    def post(path, text, size):
        body = text.ljust(size, "\n").encode()
        return client.post(path, content=iter([body]) if chunked else body, headers=JSON)

    batch, file = '{"ratings": [{"user": "a", "item": "b"}]}', "user,item\na,b\n"
    assert "MEDLEY_MAX_BODY_SIZE" in problem_of(post("/ratings", batch, 10_241), 413).detail
    assert "MEDLEY_MAX_UPLOAD_SIZE" in problem_of(post("/import/ratings", file, 20_481), 413).detail
    assert not [path for path in sqlite_settings.data_dir.glob("*/**/*") if path.is_file()]
    assert post("/ratings", batch, 10_240).status_code == 200
    assert post("/import/ratings", file, 20_480).status_code == 202


def test_a_fault_is_logged_and_not_shown(client, monkeypatch):
    monkeypatch.setattr(metrics, "render", lambda database: {}["a secret"])
    with capture_logs() as logs:
        reply = client.get("/metrics")
    assert "secret" not in problem_of(reply, 500).detail
    assert reply.headers["X-Request-ID"]
    assert [entry["event"] for entry in logs if entry.get("exc_info")] == ["request failed"]
