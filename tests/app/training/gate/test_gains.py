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
