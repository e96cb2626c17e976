import pytest

from app.training.gate.gains import lost


@pytest.mark.parametrize(
    ("live", "candidate", "is_lost"),
    [
        ((0.4, 0.01), (0.1, 0.01), True),
        ((0.4, 0.01), (0.19, 0.01), False),
        ((0.4, 0.01), (0.0, 0.2), False),
        ((0.4, 0.3), (-0.5, 0.01), False),
    ],
)
def test_only_a_clear_loss_of_a_clear_gain_counts(live, candidate, is_lost):
    new, old = ({"bias": {"value": value, "error": error}} for value, error in (candidate, live))
    assert bool(lost(new, old)) == is_lost


def test_a_slight_lead_over_the_impersonal_lists_may_go():
    had, gone = {"value": 0.017, "error": 0.002}, {"impersonal": {"value": -0.002, "error": 0.002}}
    assert lost(gone, {"impersonal": had | {"least": 0.01}}) == ["impersonal"]
    assert lost(gone, {"impersonal": had | {"least": 0.03}}) == []
