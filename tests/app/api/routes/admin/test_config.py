from app.db.control.state import read_state
from tests.support.training import train


def test_a_patch_replaces_only_the_top_level_keys_given(client):
    defaults = client.get("/config").json()
    assert defaults["events"]["view"] == {"weight": 0.25, "seen": False}
    assert client.get("/config?resolved=true").json() == defaults
    default_filter = {"price": {"lte": 50}, "brand": ["a", "b"], "in_stock": True}
    client.patch("/config", json={"default_filter": default_filter, "evaluation": {"seed": 7}})
    changes = {"events": {"buy": {"weight": 2, "seen": False}}, "evaluation": {"split": "time"}}
    expected = (
        defaults | changes | {"default_filter": default_filter, "evaluation": {"split": "time", "seed": 0}}
    )
    assert client.patch("/config", json=changes).json() == client.get("/config").json() == expected


def test_workers_are_told_of_a_change_but_not_of_a_repeat(client, database):
    for _ in range(2):
        client.patch("/config", json={"liked_from": 3})
        with database.read() as connection:
            assert read_state(connection).revision == 1


def test_a_parameter_that_was_left_out_stays_open_to_tuning(client, database):
    members = {"plain": {"kind": "bias"}, "damped": {"kind": "bias", "user_damping": 5}}
    shown = client.patch("/config", json={"models": members}).json()
    assert client.patch("/config", json=shown).json()["models"] == members
    with database.read() as connection:
        assert read_state(connection).configuration.plan.models["plain"].model_fields_set == {"kind"}


def test_a_bad_patch_is_explained_and_changes_nothing(client):
    before = client.get("/config").json()
    for changes, named in [
        ({"rating_scale": [5, 1]}, "rating_scale"),
        ({"ratings_scale": [1, 5]}, "ratings_scale"),
        ({"models": {"a": {"kind": "magic"}}}, "models.a"),
        ({"default_filter": {"price": {"below": 3}}}, "default_filter.price"),
        ({"default_filter": {"price": {}}}, "default_filter.price"),
        ({"retrain": {"versions_kept": 0}}, "retrain.versions_kept"),
    ]:
        reply = client.patch("/config", json={"liked_from": 2, **changes})
        assert reply.status_code == 422
        assert named in reply.json()["detail"]
    assert client.get("/config").json() == before


def test_a_scale_that_stored_ratings_contradict_is_refused(client):
    client.post("/ratings", json={"ratings": [{"user": 1, "item": 1, "rating": 5.0001}]})
    reply = client.patch("/config", json={"rating_scale": [1, 5]})
    assert (reply.status_code, reply.json()["field"]) == (409, "rating_scale")
    assert client.patch("/config", json={"rating_scale": [1, 5.0001]}).status_code == 200


def test_a_default_filter_on_an_attribute_that_no_item_has_is_refused(client):
    client.put("/items/a", json={"attributes": {"in_stock": True, 'größe "eu"': 42, "note": '"brand":'}})
    for name, status in {
        "In_stock": 422,
        "stock": 422,
        "brand": 422,
        'größe "eu"': 200,
        "categories": 200,
    }.items():
        assert client.patch("/config", json={"default_filter": {name: 1}}).status_code == status, name


def test_the_resolved_configuration_can_be_sent_back(client, service):
    rows = [{"user": n % 20, "item": n // 20, "rating": 1 + n % 7 % 5} for n in range(400)]
    client.post("/ratings", json={"ratings": [*rows, {"user": "stray", "item": 0, "rating": 10}]})
    client.patch("/config", json={"models": {"mine": {"kind": "bias"}}, "retrain": {"enabled": False}})
    train(service)
    resolved = client.get("/config?resolved=true").json()
    assert (resolved["feedback"], resolved["rating_scale"], resolved["liked_from"]) == ("ratings", [1, 5], 4)
    assert not resolved["retrain"]["enabled"]
    assert client.get("/config").json()["rating_scale"] is None
    assert client.patch("/config", json=resolved).json() == resolved
