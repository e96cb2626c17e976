"""The rating scale, as enough users attest it that a stray rating does not stretch it."""

from math import ceil

import numpy as np

from models.data.quorum import ends_by_user
from models.kernels.arrays import Floats, Ints

USUAL_SCALE = (1.0, 5.0)
ENOUGH_RATERS = 20

# The main range is what this share of the raters reach, at either end.
_SHARE = 0.05
_FEWEST_WITNESSES = 3
# How far past the main range, in widths of it, a few raters may extend the scale. The lowest ratings are
# often rare. The highest seldom are, and raising them turns every liked rating into a lukewarm one.
_REACH_DOWN, _REACH_UP = 1.0, 0.2
# A scale with more steps than this is continuous, and is judged in twentieths.
_MOST_STEPS, _CONTINUOUS_STEPS = 100, 20
_SHARE_OFF_THE_STEPS = 0.02


def find_scale(users: Ints, ratings: Floats, among_events: bool) -> tuple[float, float]:
    """The lowest and the highest rating. `among_events` says that most users give events instead."""
    lows, highs = ends_by_user(users, ratings)
    if len(lows) < (_FEWEST_WITNESSES if among_events else 1):
        return USUAL_SCALE
    enough = len(lows) >= ENOUGH_RATERS
    many = max(_FEWEST_WITNESSES, ceil(_SHARE * len(lows))) if enough else 1 + (len(lows) > _FEWEST_WITNESSES)
    low, high = lows[many - 1], highs[-many]
    if low == high:
        # Without events, one value for everything only marks what was chosen.
        are_stars = among_events or (not enough and USUAL_SCALE[0] < low <= USUAL_SCALE[1])
        return USUAL_SCALE if are_stars else (_as_typed(low), _as_typed(high))
    if USUAL_SCALE[0] <= low and high <= USUAL_SCALE[1] and (among_events or not enough or low > 1):
        return USUAL_SCALE
    few = _FEWEST_WITNESSES if enough and _step(ratings, low, high) else 1
    width, lows, highs = high - low, lows[few - 1 :], highs[: len(highs) - few + 1]
    low = lows[lows >= low - _REACH_DOWN * width][0]
    high = highs[highs <= high + (_REACH_UP if enough else _REACH_DOWN) * width][-1]
    # No scale of stars or points starts at 2, though nobody may have given less yet.
    return 1.0 if 1 < low < high <= 10 else _as_typed(low), _as_typed(high)


def find_step(ratings: Floats, low: float, high: float) -> float:
    """The distance between two neighbouring ratings."""
    return _step(ratings, low, high) or (high - low) / _CONTINUOUS_STEPS


def _step(ratings: Floats, low: float, high: float) -> float | None:
    """The widest step that nearly all ratings keep to, or None on a continuous scale."""
    if high <= low:
        return 1.0
    sample = ratings[:: 1 + len(ratings) // 5000]
    levels, counts = np.unique(sample[(sample >= low) & (sample <= high)], return_counts=True)
    for steps in range(1, _MOST_STEPS + 1):
        step = float(high - low) / steps
        places = (levels.astype(np.float64) - low) / step
        if counts[np.abs(places - np.round(places)) > 1e-3].sum() <= _SHARE_OFF_THE_STEPS * counts.sum():
            # Stars go by ones, also where nobody has given a 2 or a 4 yet.
            return 1.0 if step.is_integer() and high - low <= 10 else step
    return None


def _as_typed(value: float) -> float:
    """The decimal that a 32-bit float stands for: 3.3, not 3.299999952."""
    return float(str(np.float32(value)))
