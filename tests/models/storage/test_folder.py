import json
import mmap
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest

from models.base import Model, Run
from models.baselines.bias import Bias, BiasConfig
from models.storage import folder as storage
from models.training.plan import Plan
from tests.support.planted import dataset, planted


class Leaf(NamedTuple):
    array: np.ndarray
    note: str | None = None


@dataclass(frozen=True)
class Tree:
    leaves: list[Leaf]
    plain: Any = None
    plan: Plan | None = None
    model: Model[Any] | None = None


def round_trip(tree, tmp_path):
    storage.save(tree, tmp_path / "saved")
    return storage.load(Tree, tmp_path / "saved")


@pytest.mark.parametrize(
    "array",
    [
        np.arange(100_000, dtype=np.float32),
        np.asfortranarray(np.arange(60_000).reshape(200, 300)),
        np.arange(12).reshape(3, 4)[:, ::2],
        np.empty((0, 3), np.int32),
        np.array([True, False]),
        np.array([np.nan, -np.inf]),
        np.array(2.5),
    ],
)
def test_arrays_come_back_equal_plain_and_read_only(array, tmp_path):
    [leaf] = round_trip(Tree([Leaf(array)]), tmp_path).leaves
    np.testing.assert_array_equal(leaf.array, array, strict=True)
    assert type(leaf.array) is np.ndarray
    assert not leaf.array.flags.writeable
    assert leaf.array.flags.c_contiguous == (array.flags.c_contiguous or not array.flags.f_contiguous)


def test_a_large_array_is_mapped(tmp_path):
    [leaf] = round_trip(Tree([Leaf(np.zeros(100_000))]), tmp_path).leaves
    assert isinstance(leaf.array.base.base, mmap.mmap)


def test_values_keep_their_types(tmp_path):
    plain = {1: (2.0, [None, True]), "array": frozenset({"é"}), "x": np.float32(0.1), "far": float("inf")}
    tree = round_trip(Tree([], plain, Plan(rating_scale=(1, 5))), tmp_path)
    assert repr(tree.plain) == repr(plain)
    assert tree.plan == Plan(rating_scale=(1, 5))


def test_a_models_class_comes_from_its_config(tmp_path):
    model = BiasConfig(user_damping=2).fit(dataset(planted()), Run())
    loaded = round_trip(Tree([], model=model), tmp_path).model
    assert (type(loaded), loaded.config) == (Bias, model.config)


def test_equal_arrays_are_stored_once(tmp_path):
    zeros = np.zeros(6, np.int32)
    arrays = [zeros, zeros.copy(), zeros.reshape(2, 3), zeros.view(np.float32)]
    leaves = round_trip(Tree([Leaf(array) for array in arrays]), tmp_path).leaves
    assert leaves[0].array is leaves[1].array
    assert len(list((tmp_path / "saved").glob("*.npy"))) == 3


def test_only_declared_classes_are_built(tmp_path):
    with pytest.raises(storage.Unreadable, match="Leaf where none is declared"):
        round_trip(Tree([], plain=Leaf(np.zeros(1))), tmp_path)


@pytest.mark.parametrize("value", [np.array([{}]), object()])
def test_what_would_need_pickle_is_refused(value, tmp_path):
    with pytest.raises(TypeError, match="cannot store"):
        storage.save(value, tmp_path / "saved")


@pytest.mark.filterwarnings("ignore")
def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    tree = Tree([Leaf(np.arange(4.0), "a note"), Leaf(np.arange(10_000))])
    round_trip(tree, tmp_path)
    rng = np.random.default_rng(0)
    for path in (tmp_path / "saved").iterdir():
        whole = path.read_bytes()
        spoiled = [b"", whole[:-1], whole[: len(whole) // 2]]
        for place in [*rng.integers(min(len(whole), 128), size=40), len(whole) - 1]:
            spoiled.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        for content in spoiled:
            path.write_bytes(content)
            try:
                loaded = storage.load(Tree, path.parent)
            except storage.Unreadable:
                continue
            np.testing.assert_equal(loaded.leaves, tree.leaves)
        path.unlink()
        with pytest.raises(storage.Unreadable, match=f"{path.name} is missing"):
            storage.load(Tree, path.parent)
        path.write_bytes(whole)


def test_another_format_is_refused(tmp_path):
    (tmp_path / storage.MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(storage.Unreadable, match="format 99"):
        storage.load(Tree, tmp_path)
