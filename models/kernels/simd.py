"""Sixteen float32 values as one number, for kernels.

numba vectorises a long loop by itself, but it cannot keep a tile of sums in registers, and a factor model's
loops are only 16 to 200 long. LLVM maps these vectors onto whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from models.kernels.arrays import Floats

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(columns: int) -> int:
    """The width, a whole number of lanes, that holds this many columns."""
    return -(-columns // LANES) * LANES


def aligned_zeros(rows: int, columns: int) -> Floats:
    """A float32 matrix of padded width that starts on a cache line, so that no load straddles two."""
    size = rows * padded(columns)
    spare = np.zeros(size + LANES, np.float32)
    start = -(spare.ctypes.data // spare.itemsize) % LANES
    return spare[start : start + size].reshape(rows, padded(columns))


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
_typed: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    place = [context.cast(builder, arguments[k], signature.args[k], types.intp) for k in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kind, matrix, place)


def _is_matrix(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (types.float32, 2, "C")


@_typed
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (_lanes(matrix, row, column), build) if _is_matrix(matrix) else None


@_typed
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + LANES] = value`, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[3], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (types.void(matrix, row, column, _lanes), build) if _is_matrix(matrix) else None


@_typed
def prefetch(typing: Any, array: Any, place: Any) -> Any:
    """Start to bring `array[place]` into the processor's cache. It is a hint, and cannot fault."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, to keep, data

    return types.void(array, types.int64), build


@_typed
def spread(typing: Any, number: Any) -> Any:
    """This number in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = context.cast(builder, arguments[0], number, types.float32)
        first = builder.insert_element(_VECTOR(None), single, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(number), build


@_typed
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=["reassoc"])

    return types.float32(_lanes), build


@_typed
def fold(typing: Any, left: Any, right: Any) -> Any:
    """The sums of neighbouring lanes, of `left` and then of `right`. Four rounds total sixteen values."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = ir.VectorType(ir.IntType(32), LANES)
        evens, odds = (places(list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return builder.fadd(
            builder.shuffle_vector(*arguments, evens), builder.shuffle_vector(*arguments, odds)
        )

    return _lanes(_lanes, _lanes), build


@_typed
def inverse_root(typing: Any, value: Any, least: Any) -> Any:
    """`1 / sqrt(max(value, least))`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        larger = builder.select(builder.fcmp_ordered(">", *arguments), *arguments)
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.fdiv(_VECTOR([1.0] * LANES), builder.call(root, [larger]))

    return _lanes(_lanes, _lanes), build


def _define(symbols: tuple[Any, ...], instruction: str) -> None:
    @_typed
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), build

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None

    for symbol in symbols:
        overload(symbol)(choose)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
