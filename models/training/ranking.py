"""Learning the ranking blend: first for the items that are new to a user, then for those they have had."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from models.data.interactions import NO_INTERACTIONS, Interactions
from models.data.profiles import Profiles
from models.hybrid import Blends, Calibration, Hybrid
from models.kernels.arrays import Floats, Ints, owners
from models.pipeline.query import LIST_LENGTH
from models.pipeline.scorers import RankingBlend, had_cells
from models.pipeline.terms import term
from models.pipeline.top import top_items
from models.training.candidates import Candidates, collect, no_candidates
from models.training.softmax import Softmax
from models.training.splits import Split, held_out

# Shared among the models. An item that none has among its best few hardly ever reaches a blend's top ten.
_CANDIDATES, _FEWEST_PER_MODEL = 400, 25
# The last fit looks only at a blend's own best, since the order of the rest changes no list.
_NEAR_THE_TOP, _LIKELY_REPEATS, _INTERLEAVED = 20, 30, 50
# It is repeated until its candidates hold nearly all that its weights would list.
_ROUNDS, _COVERED = 4, 0.999
# Enough to find out roughly which those are.
_FIRST_USERS = 1_000
# A member that makes hits less than this much likelier gets no weight, and so costs a request nothing.
# That cost is a pass over all items, so in a catalogue that is more than large a member must gain more.
_LEAST_GAIN, _LARGE_CATALOGUE = 0.0003, 100_000
# Until the data says otherwise, for what a user has had: a model of repeats leads, and the rest counts less.
_REPEATS_PRIOR, _OTHERS_PRIOR, _OFFSET_PRIOR = 1.0, 0.3, 1.0
# A model of repeats has learned from many periods, and the others' weights from one, so those count less.
_OTHERS_TRUST = 0.5
# The most that ratings held out at random count beside the latest ones.
_HEDGE = 1 / 3


def shortlist(hybrid: Hybrid, names: list[str], split: Split, threads: int) -> Candidates:
    """Every model's best items for the default list, with two rows a model: its term undamped, and damped."""
    if not len(split.validation.users):
        return no_candidates(2 * len(names))
    count = max(_CANDIDATES // len(names), _FEWEST_PER_MODEL)

    def choose(
        users: Profiles, skipped: Profiles, known: Mapping[str, Floats]
    ) -> tuple[Ints, Iterable[Floats]]:
        finders = (name for name in names if not hybrid.model(name).says_nothing(users))
        best = np.hstack([top_items(known[name], count, skipped) for name in finders])
        return best, (term(hybrid.model(name), known[name], damping) for name in names for damping in (0, 1))

    return collect(
        hybrid, names, split.train.profiles, split.validation, split.protocol != "random", choose, threads
    )


def learn_shares(hybrid: Hybrid, names: list[str], candidates: Candidates) -> Blends:
    """The members' shares and damping, from the `shortlist` of these models, of which they are the first."""
    configs = [hybrid.model(name).config for name in names if name in hybrid.members]
    names = names[: len(configs)]
    if len(names) < 2:
        return Blends({}, dict.fromkeys(names, 1.0))
    # Until the data says otherwise, personal members count equally and the others only break ties.
    shares = np.array([config.finds_new * (1.0 if config.personal else 0.2) for config in configs]) + 1e-9
    prior = np.repeat(shares / shares.sum() / 2, 2)
    new = candidates._replace(scores=candidates.scores[: len(prior)])
    new = new.where(~new.is_had) if len(new.had) else new

    first = owners(new.indptr) < np.searchsorted(np.cumsum(np.diff(new.indptr) > 0), _FIRST_USERS)
    rough = Softmax(new.where(first), prior).fit()
    groups = [np.array([2 * k, 2 * k + 1]) for k, config in enumerate(configs) if config.finds_new]
    least_gain = _LEAST_GAIN * max(hybrid.n_items / _LARGE_CATALOGUE, 1)
    weights = _fit_near_the_top(new, rough, prior, groups, least_gain) if groups else prior
    plain, damped = (weights if weights.any() else prior).reshape(-1, 2).T

    least = np.array([config.least_share for config in configs])
    shares = (plain + damped) / (plain + damped).sum()
    shares = np.maximum(shares * (1 - least[shares < least].sum()).clip(0.1), least)
    damping = np.divide(damped, plain + damped, out=np.full(len(names), 0.5), where=plain + damped > 0)
    return Blends(
        {},
        dict(zip(names, (shares / shares.sum()).tolist(), strict=True)),
        Calibration(dict(zip(names, damping.tolist(), strict=True))),
    )


def _fit_near_the_top(
    new: Candidates, rough: Floats, prior: Floats, groups: list[Ints], least_gain: float
) -> Floats:
    """Among a blend's own best, the member that put them there seems to add nothing. So each round also
    looks at the items that the last round's weights would list."""
    near, weights = np.zeros(len(new.hits), np.bool_), rough
    for _ in range(_ROUNDS):
        best = new.best(weights.astype(np.float32) @ new.scores, _NEAR_THE_TOP)
        listed = best[:, :LIST_LENGTH]
        if near.any() and np.mean(near[listed[listed >= 0]]) >= _COVERED:
            break
        near[best[best >= 0]] = True
        weights = Softmax(new.where(near), prior).fit_few(groups, least_gain)
    return weights


def hedge_shares(hybrid: Hybrid, names: list[str], learned: Blends, split: Split, threads: int) -> Blends:
    """Move the shares towards those that find the ratings held out at random.

    People often rate in one sitting what they chose over years. The order of such rows says much about the
    pages that they were shown, and less about what they will want when they come back.
    """
    share = _HEDGE * split.in_one_sitting
    if not share or len(learned.ranking) < 2:
        return learned
    at_random = held_out(split.train, NO_INTERACTIONS, Interactions.of(*split.validation.ratings), split.seed)
    if not len(at_random.users):
        return learned
    candidates = shortlist(hybrid, names, replace(split, validation=at_random, protocol="random"), threads)
    sides = (1 - share, learned), (share, learn_shares(hybrid, names, candidates))
    shares, damping = {}, {}
    for name in learned.ranking:
        parts = [part * side.ranking[name] for part, side in sides]
        dampings = [side.calibration.damping[name] for _, side in sides]
        shares[name] = sum(parts)
        damping[name] = float(np.average(dampings, weights=parts if any(parts) else None))
    return Blends({}, shares, Calibration(damping))


def learn_had(hybrid: Hybrid, split: Split, threads: int) -> Calibration:
    """Weights and an offset for the items that a user has had, if a member is a model of repeats."""
    shares, calibration = hybrid.learned.ranking, hybrid.learned.calibration
    repeats = [name for name in shares if not hybrid.members[name].config.finds_new]
    if not repeats:
        return calibration
    # The members that a request pays for in any case.
    names = [name for name in shares if shares[name] > 0 or name in repeats]
    candidates = _new_and_had(hybrid, names, repeats[0], split, threads)
    is_had = candidates.is_had

    of_new = np.array([shares[name] for name in names], np.float32)
    prior = np.where(np.isin(names, repeats), _REPEATS_PRIOR, _OTHERS_PRIOR * of_new)
    had = candidates.where(is_had)
    near = had.among_best(prior.astype(np.float32) @ had.scores, _LIKELY_REPEATS)
    trust = np.where(np.isin(names, repeats), 1, _OTHERS_TRUST)
    of_had = (trust * Softmax(near, prior).fit()).astype(np.float32)

    # Each kind of item is now in order. What is left is how the two rankings interleave.
    sides = [(of_new @ candidates.scores) * ~is_had, (of_had @ candidates.scores) * is_had, ~is_had, is_had]
    both = candidates._replace(scores=np.array(sides, np.float32))
    prior = np.array([1.0, 1.0, 10.0, 10.0 + _OFFSET_PRIOR])
    near = both.among_best(Softmax(both, prior).fit().astype(np.float32) @ both.scores, _INTERLEAVED)
    new_scale, had_scale, new_level, had_level = Softmax(near, prior).fit().clip(0.1).tolist()
    weights = dict(zip(names, (of_had * had_scale / new_scale).tolist(), strict=True))
    return replace(
        calibration,
        had_weights={name: weights.get(name, 0.0) for name in shares},
        had_offset=(had_level - new_level) / new_scale,
    )


def _new_and_had(hybrid: Hybrid, names: list[str], repeats: str, split: Split, threads: int) -> Candidates:
    """The blend's best new items and the likeliest repeats, for all who chose anything later."""
    anything = held_out(split.train, NO_INTERACTIONS, split.validation.rows, split.seed, again=True, new=True)
    if not len(anything.users):
        return no_candidates(len(names))

    def choose(users: Profiles, skipped: Profiles, known: Mapping[str, Floats]) -> tuple[Ints, list[Floats]]:
        blend = RankingBlend(hybrid, hybrid.learned.ranking, known)
        cells = had_cells(users, hybrid.n_items)
        of_had = np.full_like(known[repeats], -np.inf)
        of_had.put(cells, known[repeats].take(cells))
        best = top_items(blend.scores(users), _INTERLEAVED, skipped), top_items(of_had, 2 * _INTERLEAVED)
        damping = hybrid.learned.calibration.damping
        return np.hstack(best), [
            term(hybrid.model(name), known[name], damping.get(name, 0)) for name in names
        ]

    return collect(hybrid, names, split.train.profiles, anything, False, choose, threads)
