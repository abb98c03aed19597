"""Type promotion for the ops, which in the library take operands of one type.

Integers and bools promote to one another as in NumPy, and to float32 beside a Python float, as in PyTorch. Arrays of
floats never change their type, and do not mix with arrays of another.
"""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeGuard, TypeVar

from plait import _core, _kinds
from plait._errors import ArgumentError
from plait._items import BOOL, BY_NUMBER, BYTE, F32, I32, I64, INTEGERS, UNSIGNED, range_of
from plait._recording import one_step

if TYPE_CHECKING:
    from plait._array import Array

Operand = TypeVar("Operand", "Array", "Array | float")

INTEGRAL = frozenset((BOOL, *INTEGERS))
MIRRORED = {_kinds.LESS: _kinds.GREATER, _kinds.LESS_EQUAL: _kinds.GREATER_EQUAL}
MIRRORED |= {after: before for before, after in MIRRORED.items()}


def is_integral(x: object) -> TypeGuard[Array]:
    """Whether it is an array of integers or bools."""
    return isinstance(x, _core.Array) and x._type in INTEGRAL


def type_of_number(value: Any) -> int:
    """The type that a number of Python's or NumPy's has by itself, or 0 for anything else."""
    if isinstance(value, _core.Array) or not isinstance(value, SupportsFloat) or getattr(value, "shape", None):
        return 0
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        return BOOL
    try:
        operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        return F32
    return I32


def on_queue_of(x: Array, *operands: object) -> Array:
    """An op goes to the queue of the first array among its operands, and so must the work that prepares `x` for it."""
    first: Any = next((each for each in operands if isinstance(each, _core.Array)), x)
    return x.on(first.device)


def converted(x: Array, type: int, *operands: object) -> Array:
    """For an op with those operands. An axis that is broadcast stays so."""
    if x._type == type:
        return x
    once = tuple(length if step else min(length, 1) for length, step in zip(x.shape, x._steps, strict=True))
    made = _core.cast(on_queue_of(x, *operands)._strided(0, once, x._steps), type)
    return made if once == x.shape else made.broadcast_to(x.shape)


def as_float(x: Operand, *operands: object) -> Operand:
    return converted(x, F32, *operands) if is_integral(x) else x


def common_type(a: Array, b: Array) -> int:
    """Of two arrays of integers or bools. There is no int16, so int8 and uint8 give int32."""
    narrow, wide = sorted((a._type, b._type), key=lambda type: (type != BOOL, BY_NUMBER[type].size, type in UNSIGNED))
    if narrow == BOOL or narrow in UNSIGNED or wide not in UNSIGNED:
        return wide
    if BY_NUMBER[wide].size == 8:
        raise ArgumentError(
            f"no integer type holds both {a._summary} and {b._summary}. Fix: convert the unsigned one, with "
            "astype('int64')."
        )
    return I32 if wide == BYTE else I64


def promoted(a: Array | float, b: Array | float, *operands: object) -> tuple[Array | float, Array | float]:
    """What cannot be promoted is left for the library to refuse."""
    if is_integral(a) and is_integral(b):
        type = common_type(a, b)
        return converted(a, type, *operands), converted(b, type, *operands)

    def beside(x: Array | float, other: object) -> Array | float:
        type = type_of_number(other)
        if is_integral(x) and (type == F32 or (type == I32 and x._type == BOOL)):
            return converted(x, type, *operands)
        return bool(x) if type_of_number(x) == BOOL else x

    return beside(a, b), beside(b, a)


def exact_comparison(kind: int, x: Array, number: Any) -> tuple[int, int]:
    """A comparison with a number that x's type holds, which agrees with that with any number on all such integers."""
    least, most = range_of(BYTE if x._type == BOOL else x._type)
    value = float(number) if type_of_number(number) == F32 else int(number)
    if least <= value <= most and value % 1 == 0:
        return kind, int(value)
    never, always = (_kinds.LESS, least), (_kinds.GREATER_EQUAL, least)
    if kind in (_kinds.EQUAL, _kinds.NOT_EQUAL) or value != value:
        return always if kind == _kinds.NOT_EQUAL else never
    asks_for_less = kind in (_kinds.LESS, _kinds.LESS_EQUAL)
    if value < least:
        return never if asks_for_less else always
    return _kinds.LESS_EQUAL if asks_for_less else _kinds.GREATER, math.floor(min(value, most))


@one_step
def binary(kind: int, a: Array | float, b: Array | float, out: Array | None) -> Array:
    """The extension hands over the calls whose operands may need promotion."""
    if kind >= _kinds.EQUAL and type_of_number(a):
        kind, a, b = MIRRORED.get(kind, kind), b, a
    if kind >= _kinds.EQUAL and is_integral(a) and type_of_number(b):
        kind, b = exact_comparison(kind, a, b)
    else:
        a, b = promoted(a, b, out, a, b)
    return _core.binary_of_one_type(kind, a, b, out)
