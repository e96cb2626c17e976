"""The routes for items, users, trust and links."""

from urllib.parse import quote

from app.records import MAX_ATTRIBUTES
from tests.support.api import open_client

SHOES = {"title": "Shoes", "categories": ["sport"], "attributes": {"price": 9, "brand": "a"}, "importance": 2}


def ids(client, path, **query):
    return [row[path[:-1]] for row in client.get(f"/{path}", params=query).json()[path]]


def test_awkward_ids_work_on_every_route(client):
    for side, graph in (("item", "links"), ("user", "trust")):
        for id_ in ("a/b", "a b", "50%", "é", "batch", "search", "/a//", "a?b#c", "..."):
            path = f"/{side}s/{quote(id_)}"
            assert client.put(path, json={}).json()[side] == id_
            assert client.patch(path, json={"attributes": {"x": 1}}).status_code == 200
            assert client.get(f"/{side}s/{quote(id_, safe='')}").json()["attributes"] == {"x": 1}
            assert ids(client, f"{side}s", search=id_) == [id_]
            edge = {"source": id_, "target": id_}
            client.post(f"/{graph}", json={"edges": [edge]})
            assert client.delete(f"/{graph}", params=edge).status_code == 204
            assert client.delete(path).status_code == 204
            assert client.get(path).status_code == client.delete(path).status_code == 404


def test_an_unfit_id_in_a_path_touches_nothing(client):
    client.put("/users/a", json={})
    for id_ in ("a%00", "a%0A", "a%2F..%2Fb", "%2E%2E", "x" * 256, ""):
        assert client.put(f"/users/{id_}", json={"reputation": 1}).status_code in (404, 422), id_
        assert client.delete(f"/users/{id_}").status_code in (404, 422), id_
    assert client.get("/users").json()["users"] == [{"user": "a", "reputation": None, "attributes": {}}]


def test_patch_and_bulk_change_only_what_is_given_and_put_replaces(client):
    assert client.patch("/items/a", json={}).status_code == 404
    stored = client.put("/items/a", json=SHOES).json()
    assert stored == {"item": "a", "description": None, "hidden": False, **SHOES}
    assert client.put("/items/a", json=stored).json() == stored
    assert client.put("/items/b", json=stored).json()["field"] == "item"

    feed = [{"item": "a", "attributes": {"stock": 0}}, {"item": "b"}, {"item": "a", "hidden": True}]
    assert client.post("/items", json={"items": feed}).json() == {"added": 1, "replaced": 1, "unchanged": 1}
    patched = client.patch("/items/a", json={"importance": None, "attributes": {"brand": None}}).json()
    assert patched == stored | {"importance": None, "hidden": True, "attributes": {"price": 9, "stock": 0}}

    replaced = client.put("/items/a", json={"importance": 0}).json()
    assert replaced == client.get("/items/b").json() | {"item": "a", "importance": 0}


def test_a_bad_item_is_named_and_nothing_is_stored(client):
    full = {str(number): 1 for number in range(MAX_ATTRIBUTES)}
    client.put("/items/full", json={"attributes": full})
    for bad, field in [
        ({"attributes": {"size": {"eu": 42}}}, "items[1].attributes.size"),
        ({"attributes": {"sizes": [41, 42]}}, "items[1].attributes.sizes"),
        ({"title": "a\0"}, "items[1].title"),
        ({"categories": "sport"}, "items[1].categories"),
        ({"importance": -1}, "items[1].importance"),
        ({"price": 9}, "items[1].price"),
        ({"attributes": {"one more": 1}}, "attributes"),
    ]:
        reply = client.post("/items", json={"items": [{"item": "new"}, {"item": "full", **bad}]})
        assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert ids(client, "items") == ["full"]


def test_items_are_searched_by_the_words_of_their_titles(client):
    titles = {"1": "Amélie (2001)", "2": "100% Wool_Socks", "3": "Die Straße", "4": "ЁЛКА 2001"}
    client.post("/items", json={"items": [{"item": id_, "title": title} for id_, title in titles.items()]})
    client.patch("/items/4", json={"hidden": True})
    searches = {
        "AMELIE": "1",
        "2001 amé": "1",
        "%": "2",
        "_": "2",
        "strasse": "3",
        "ёлка": "4",
        "3": "3",
        "'": "",
    }
    for search, found in searches.items():
        assert ids(client, "items", search=search) == list(found)
    assert ids(client, "items", search="2001", hidden=False) == ["1"]
    assert ids(client, "items", item=["3", "1", "nothing"]) == ["1", "3"]
    first = client.get("/items", params={"search": "2001", "limit": 1}).json()
    assert ids(client, "items", search="2001", cursor=first["next"]) == ["1"]


def test_edges_keep_their_last_weight_and_are_paged(client):
    edges = [{"source": source, "target": target, "weight": 1} for source, target in ("ab", "ac", "bc")]
    assert client.post("/links", json={"edges": edges}).json()["added"] == 3
    edges[0]["weight"] = 0.5
    assert client.post("/links", json={"edges": edges}).json() == {"added": 0, "replaced": 1, "unchanged": 2}
    first = client.get("/links?limit=2").json()
    assert first["edges"] == edges[:2]
    assert client.get("/links", params={"cursor": first["next"]}).json() == {"edges": edges[2:], "next": None}
    assert client.get("/links?target=c").json()["edges"] == edges[1:]
    assert client.delete("/links?source=b&target=a").status_code == 404
    assert (ids(client, "items"), ids(client, "users")) == (["a", "b", "c"], [])


def test_deleting_an_item_takes_its_rows_along(client):
    rows = [{"user": "ann", "item": item, "rating": rating} for item in "ab" for rating in (4, None)]
    client.post("/ratings", json={"ratings": rows})
    client.post("/links", json={"edges": [{"source": "b", "target": "a"}]})
    client.delete("/items/a")
    stats = client.get("/stats").json()
    assert [stats[name] for name in ("users", "items", "ratings", "events", "links")] == [1, 1, 1, 1, 0]


def test_a_user_can_be_exported_and_then_erased(client):
    trust = [{"source": source, "target": target, "weight": 1} for source, target in ("ab", "ba", "bc")]
    client.post("/users", json={"users": [{"user": "a", "reputation": 2, "attributes": {"age": 30}}]})
    client.post("/trust", json={"edges": trust})
    client.post("/ratings", json={"ratings": [{"user": user, "item": "x", "rating": 4} for user in "ab"]})
    exported = {"user": "a", "reputation": 2, "attributes": {"age": 30}, "trust": trust[:2]}
    assert client.get("/users/a").json() == exported

    assert client.delete("/users/a").status_code == 204
    assert client.get("/trust").json()["edges"] == trust[2:]
    assert [row["user"] for row in client.get("/ratings").json()["ratings"]] == ["b"]
    assert client.put("/users/a", json={}).json() == {
        "user": "a",
        "reputation": None,
        "attributes": {},
        "trust": [],
    }
    assert client.get("/ratings?user=a").json()["ratings"] == []


def test_erasure_leaves_no_trace_in_the_sqlite_files(sqlite_settings):
    def traces():
        return sum(
            file.read_bytes().count(b"forget-me") for file in sqlite_settings.data_dir.glob("medley.db*")
        )

    with open_client(sqlite_settings) as client:
        client.put("/users/forget-me", json={"attributes": {"note": "forget-me " * 1_000}})
        client.post("/ratings", json={"ratings": [{"user": "forget-me", "item": "a", "event": "forget-me"}]})
        client.post("/users", json={"users": [{"user": f"{'fg'[n % 2]}{n}"} for n in range(3_000)]})
        assert traces()
        client.delete("/users/forget-me")
        assert not traces()


def test_a_search_gives_exact_titles_then_the_id_then_whole_words(client):
    titles = ["Superman (1978)", "Upside", "Step Up 2 (2008)", "Wake up!", None, "Up (2009)"]
    rows = [{"item": str(place) if title else "Up", "title": title} for place, title in enumerate(titles)]
    client.post("/items", json={"items": rows})
    expected = ["5", "Up", "3", "2", "1", "0"]
    assert ids(client, "items", search="Up") == expected
    first = client.get("/items", params={"search": "Up", "limit": 3}).json()
    assert ids(client, "items", search="Up", cursor=first["next"]) == expected[3:]
    assert ids(client, "items", search="(2009) up") == ["5"]


def test_the_revision_rises_with_the_catalogue_and_the_configuration(client):
    revisions = [client.get("/revision").json()["revision"]]
    for method, path, body in (("PUT", "/items/1", SHOES), ("PATCH", "/config", {"scenarios": {"home": {}}})):
        client.request(method, path, json=body)
        revisions.append(client.get("/revision").json()["revision"])
    assert revisions == sorted(set(revisions))
