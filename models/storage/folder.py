"""Fitted things to and from a folder of `.npy` files and a JSON manifest.

Nothing is pickled, and a name in the manifest only chooses among the classes that the code's own annotations
declare for that place. A model's class is the return annotation of its registered config's `fit`.
"""

import dataclasses
import json
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from pydantic import BaseModel

from models.base import Config
from models.kernels.arrays import frozen
from models.registry import KINDS
from models.storage.upgrade import Upgrade, as_stored, from_format_1

T = TypeVar("T")

FORMAT = 2
MANIFEST = "manifest.json"
# A map costs a file descriptor, which is not worth it for an array this small.
_MAPPED_FROM_BYTES = 2**16
_SEQUENCES: dict[str, type] = {"list": list, "tuple": tuple, "frozenset": frozenset}


class Unreadable(Exception):
    """The folder is missing, damaged, or in another release's format."""


def save(value: object, folder: Path) -> None:
    """Write a tree of dataclasses, named tuples, configs, containers and arrays to a new folder."""
    folder.mkdir(parents=True)
    content = _Writer(folder).encode(value)
    manifest = {"format": FORMAT, "checksum": _json_checksum(content), "content": content}
    (folder / MANIFEST).write_text(json.dumps(manifest))


def load(declared: type[T], folder: Path) -> T:
    """Read a tree back, checking every byte. Its arrays are read-only, and shared between processes."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"it is in format {manifest['format']}, and this release reads 1 to {FORMAT}")
        if manifest["checksum"] != _json_checksum(manifest["content"]):
            raise ValueError(f"{MANIFEST} is damaged")
        upgrade = from_format_1 if manifest["format"] == 1 else as_stored
        return cast(T, _Reader(folder, upgrade).decode(manifest["content"], _classes_in(declared)))
    except FileNotFoundError as error:
        raise Unreadable(f"{Path(error.filename).name} is missing") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Unreadable(str(error)) from error


class _Writer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written: list[tuple[int, NDArray[Any]]] = []

    def encode(self, value: Any) -> Any:
        name = type(value).__name__
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, np.generic):
            return {"scalar": value.item(), "dtype": value.dtype.str}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Config):
            return {"config": value.model_dump(mode="json")}
        if isinstance(value, BaseModel):
            return {"class": name, "dump": value.model_dump(mode="json")}
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(key), self.encode(entry)] for key, entry in value.items()]}
        if name in _SEQUENCES:
            return {name: [self.encode(entry) for entry in value]}
        if dataclasses.is_dataclass(value):
            fields = [field.name for field in dataclasses.fields(value) if field.init]
        elif hasattr(value, "_fields"):
            fields = value._fields
        else:
            raise TypeError(f"cannot store a {name}")
        return {"class": name, "fields": {field: self.encode(getattr(value, field)) for field in fields}}

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        """Members share much (the ratings, above all), so equal arrays are stored once."""
        if array.dtype.hasobject:
            raise TypeError("cannot store an array of objects")
        array = array if array.flags.forc else np.ascontiguousarray(array)
        checksum = _array_checksum(array)
        for number, (known, other) in enumerate(self._written):
            if known == checksum and (other is array or np.array_equal(_bytes(other), _bytes(array))):
                return {"array": number, "checksum": checksum}
        number = len(self._written)
        self._written.append((checksum, array))
        # `np.save` would report a full disk without its error number.
        with (self._folder / f"{number}.npy").open("wb") as file:
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            file.write(_bytes(array).data)
        return {"array": number, "checksum": checksum}


class _Reader:
    def __init__(self, folder: Path, upgrade: Upgrade) -> None:
        self._folder, self._upgrade = folder, upgrade
        self._arrays: dict[int, NDArray[Any]] = {}

    def decode(self, node: Any, classes: Mapping[str, Any]) -> Any:
        match node:
            case {"array": int(number), "checksum": checksum}:
                if number not in self._arrays:
                    self._arrays[number] = _read_array(self._folder / f"{number}.npy", checksum)
                return self._arrays[number]
            case {"scalar": value, "dtype": dtype}:
                return np.dtype(dtype).type(value)
            case {"config": dump}:
                return KINDS[dump["kind"]].model_validate(dump)
            case {"class": name, "dump": dump}:
                return classes[name].model_validate(dump)
            case {"class": name, "fields": fields}:
                return self._record(*self._upgrade(name, fields), classes)
            case {"dict": pairs}:
                return {self.decode(key, classes): self.decode(entry, classes) for key, entry in pairs}
            case dict():
                ((name, entries),) = node.items()
                return _SEQUENCES[name](self.decode(entry, classes) for entry in entries)
        return node

    def _record(self, name: str, fields: dict[str, Any], classes: Mapping[str, Any]) -> Any:
        match fields:
            case {"config": {"config": {"kind": kind}}} if name not in classes:
                classes = _declared_by(KINDS[kind].fit)["return"]
        if name not in classes:
            raise ValueError(f"it holds a {name} where none is declared")
        declared = _declared_by(classes[name])
        return classes[name](**{field: self.decode(node, declared[field]) for field, node in fields.items()})


@cache
def _declared_by(owner: Any) -> dict[str, dict[str, Any]]:
    """For each annotation of a class or function, the classes that it mentions."""
    return {name: _classes_in(annotation) for name, annotation in get_type_hints(owner).items()}


def _classes_in(annotation: Any) -> dict[str, Any]:
    origin = get_origin(annotation) or annotation
    classes = {origin.__name__: origin} if isinstance(origin, type) else {}
    for argument in get_args(annotation):
        classes |= _classes_in(argument)
    return classes


def _read_array(path: Path, checksum: int) -> NDArray[Any]:
    mapped = path.stat().st_size >= _MAPPED_FROM_BYTES
    try:
        # A plain view: every operation on the `np.memmap` subclass is slower.
        array = np.asarray(np.load(path, mmap_mode="r" if mapped else None))
    except OSError:
        raise
    except Exception as error:  # a damaged header fails in as many ways as a parser has
        raise ValueError(f"{path.name} is damaged") from error
    if _array_checksum(array) != checksum:
        raise ValueError(f"{path.name} is damaged")
    return frozen(array)


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.ravel(order="K").view(np.uint8)


def _array_checksum(array: NDArray[Any]) -> int:
    return zlib.crc32(_bytes(array).data, _json_checksum(npy.header_data_from_array_1_0(array)))


def _json_checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())
