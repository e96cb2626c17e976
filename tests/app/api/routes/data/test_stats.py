def test_activity_has_no_gaps_and_coarsens_with_its_span(client):
    def after(timestamp, rating):
        client.post(
            "/ratings",
            json={"ratings": [{"user": timestamp, "item": 1, "rating": rating, "timestamp": timestamp}]},
        )
        stats = client.get("/stats").json()
        return stats["period"], [tuple(entry.values()) for entry in stats["activity"]]

    assert client.get("/stats").json()["activity"] == []
    after("2024-02-28T23:59:59Z", 4)
    days = [("2024-02-28", 1, 0), ("2024-02-29", 0, 0), ("2024-03-01", 0, 1)]
    assert after("2024-03-01", None) == ("day", days)
    period, months = after("2022-03-15", 2)
    assert (period, len(months), months[0]) == ("month", 25, ("2022-03-01", 1, 0))
    period, years = after("1960-06-01", 2)
    assert (period, len(years), years[-1]) == ("year", 65, ("2024-01-01", 1, 1))


def test_a_continuous_scale_is_shown_in_twenty_bars(client):
    client.post(
        "/ratings", json={"ratings": [{"user": 1, "item": n, "rating": n / 50 - 10} for n in range(1_001)]}
    )
    spread = client.get("/stats").json()["spread"]
    assert (len(spread), spread[0]["low"], spread[-1]["high"]) == (20, -10, 10)
    assert [bar["count"] for bar in spread] == [50] * 19 + [51]
