from tests.support.shop import open_shop


def test_a_merge_shows_at_once_on_another_worker(shop):
    with open_shop(shop.service.settings) as other:
        source = other.get("/similar/users/1")["users"][0]["user"]
        before = other.listed(source)
        assert other.recommend("merge")["source"] != "personal"
        shop.post("/users/merge", source=source, target="merge")
        assert other.get("/users/merge")["user"] == "merge"
        assert len(set(other.listed("merge")) & set(before)) >= 8
        assert other.recommend(source)["source"] != "personal"
        assert source not in [each["user"] for each in other.get("/similar/users/1")["users"]]

        liked = other.listed("2", n=3)
        shop.rate("visit", *liked)
        shop.post("/users/merge", source="visit", target="2")
        assert not set(other.listed("2")) & set(liked)
