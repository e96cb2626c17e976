"""The terms that describe an item: its words, its categories and its attributes."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from models.data.features import labels
from models.data.metadata import Attributes
from models.kernels.arrays import Ints, Sparse

# Kana and Han are written without spaces, so each character is a term.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of Indic scripts and Thai, which would cut their words apart.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0e4e])+")

Edges = Mapping[str, list[float]]  # where each numeric attribute is cut into bands


class Description(NamedTuple):
    text: str  # the title and the description
    categories: Sequence[str]
    attributes: Attributes


def count_terms(descriptions: Iterable[Description], edges: Edges) -> tuple[Sparse, Ints]:
    """How often each item has each term, and the terms' codes.

    A code is a 64-bit hash, so that a vocabulary is an array which workers can map.
    """
    columns: dict[str, int] = {}
    indptr, indices, counts = array("q", [0]), array("i"), array("f")
    for description in descriptions:
        counted = Counter(_terms(description, edges))
        indices.extend([columns.setdefault(term, len(columns)) for term in counted])
        counts.extend(counted.values())
        indptr.append(len(indices))
    codes = b"".join([blake2b(term.encode(), digest_size=8).digest() for term in columns])
    return Sparse.of(np.asarray(indptr), np.asarray(indices), np.asarray(counts)), np.frombuffer(codes, "<i8")


def _terms(description: Description, edges: Edges) -> Iterator[str]:
    """Words hold no `=`, so a category or an attribute never meets a word of the same spelling."""
    for name, value in labels(description.categories, description.attributes, edges):
        yield f"{name}={value}"
    yield from _WORD.findall(unicodedata.normalize("NFKC", description.text).casefold())
