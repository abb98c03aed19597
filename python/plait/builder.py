"""Writing a kernel from Python, a call at a time. plait/builder.h has each call's contract.

A mistake raises where it is made, and spoils the builder. A Python number takes the type of the value beside it.
"""

from __future__ import annotations

from _thread import allocate_lock
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NoReturn

from plait import _core
from plait._errors import ArgumentError, choose
from plait._items import BY_NUMBER, INTEGERS, items_of, range_of
from plait._views import Shape, lengths_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["Builder", "Place", "Value"]


def numbered(names: str) -> dict[str, int]:
    return {name: number for number, name in enumerate(names.split(), 1)}


# In the order of the header's enums.
ACCESSES = {"read": 0, "read_write": 1, "uniform": 2}
ATOMICS = numbered("add sub min max and or xor exchange")
IDS = numbered("global local local_index workgroup workgroup_count subgroup_size subgroup_lane subgroup subgroup_count")
SUBGROUP_OPS = numbered("add mul min max and or xor inclusive_add inclusive_mul exclusive_add exclusive_mul first")
OPS = numbered(
    "add sub mul div rem min max neg abs and or xor not shl shr count_ones leading_zeros trailing_zeros reverse_bits "
    "eq ne lt le gt ge select pack_half unpack_half fma ldexp pow atan2 floor ceil trunc round sqrt rsqrt exp exp2 log "
    "log2 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
)

# What a Python number must know of types. The library checks the rest.
WIDENED = {"f16": "f32", "bf16": "f32", "u8": "u32", "i8": "i32"}
RESULTS = dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), "bool") | {"pack_half": "u32", "unpack_half": "f32"}
OPERANDS = {("shl", 1): "u32", ("shr", 1): "u32", ("ldexp", 1): "i32", ("select", 0): "bool"}


def three_axes(size: Shape) -> tuple[int, ...]:
    lengths = lengths_of(size)
    if not 1 <= len(lengths) <= 3:
        raise ArgumentError(f"the size {size} has {len(lengths)} axes. Fix: give 1 to 3.")
    return (*lengths, 1, 1)[:3]


def scalar_of(dtype: DTypeLike) -> tuple[int, str]:
    number = items_of(dtype)[0]
    if not number:
        raise ArgumentError(f"a kernel has no type {dtype}. Fix: give one such as 'f32' or 'u32'.")
    return number, BY_NUMBER[number].wgsl


def operator(name: str, swapped: bool = False) -> Callable[[Value, Value | float], Value]:
    return lambda self, other: self._builder.op(name, *((other, self) if swapped else (self, other)))


class Value:
    """A scalar or a vector, which lasts until the branch or loop that it was made in ends."""

    def __init__(self, builder: Builder, id: int, type: str) -> None:
        self._builder, self._id, self.type = builder, id, type

    def __getitem__(self, lane: int) -> Value:
        return self._builder._value(self.type, "lane", self._id, lane)

    def astype(self, dtype: DTypeLike) -> Value:
        number, name = scalar_of(dtype)
        return self._builder._value(name, "convert", number, self._id)

    def view(self, dtype: DTypeLike) -> Value:
        """The same bits as another type."""
        number, name = scalar_of(dtype)
        return self._builder._value(name, "bitcast", number, self._id)

    def __bool__(self) -> NoReturn:
        raise ArgumentError("a kernel's value is not known in Python. Fix: use `with builder.if_(...)`, `&` and `|`.")

    def __neg__(self) -> Value:
        return self._builder.op("neg", self)

    def __abs__(self) -> Value:
        return self._builder.op("abs", self)

    def __invert__(self) -> Value:
        return self._builder.op("not", self)

    # `/` and `%` are WGSL's, which truncate integers.
    __add__, __radd__ = operator("add"), operator("add", True)
    __sub__, __rsub__ = operator("sub"), operator("sub", True)
    __mul__, __rmul__ = operator("mul"), operator("mul", True)
    __truediv__, __rtruediv__ = operator("div"), operator("div", True)
    __mod__, __rmod__ = operator("rem"), operator("rem", True)
    __and__, __or__, __xor__ = operator("and"), operator("or"), operator("xor")
    __lshift__, __rshift__ = operator("shl"), operator("shr")
    __lt__, __le__, __gt__, __ge__ = operator("lt"), operator("le"), operator("gt"), operator("ge")
    __eq__, __ne__ = operator("eq"), operator("ne")  # type: ignore[assignment]


class Place:
    """A variable, or a part of one. Indexing it loads or stores an element."""

    def __init__(self, builder: Builder, id: int, type: str) -> None:
        self._builder, self._id, self.type = builder, id, WIDENED.get(type, type)

    def at(self, index: Value | int) -> Place:
        """An array's element, or a vector's lane."""
        return Place(
            self._builder, self._builder._call("element", self._id, self._builder._id(index, "u32")), self.type
        )

    def length(self) -> Value:
        return self._builder._value("u32", "length", self._id)

    def load(self) -> Value:
        return self._builder._value(self.type, "load", self._id)

    def store(self, value: Value | float) -> None:
        self._builder._call("store", self._id, self._builder._id(value, self.type))

    def __getitem__(self, index: Value | int) -> Value:
        return self.at(index).load()

    def __setitem__(self, index: Value | int, value: Value | float) -> None:
        self.at(index).store(value)

    __iter__ = None  # every index is in range

    def atomic(self, op: str, value: Value | float) -> Value:
        """Gives what it held before "add", "sub", "min", "max", "and", "or", "xor" or "exchange"."""
        operand = self._builder._id(value, self.type)
        return self._builder._value(self.type, "atomic", choose("atomic", op, ATOMICS), self._id, operand)

    def compare_exchange(self, expected: Value | int, desired: Value | int) -> tuple[Value, Value]:
        """Gives what it held, and whether that was exchanged."""
        builder = self._builder
        operands = builder._id(expected, self.type), builder._id(desired, self.type)
        with builder._lock:
            before, exchanged = _core.build_compare_exchange(builder._capsule, self._id, *operands)
        return Value(builder, before, self.type), Value(builder, exchanged, "bool")


class Builder:
    """A source for `Device.kernel`."""

    def __init__(self, name: str = "main", workgroup_size: int | Sequence[int] = 64) -> None:
        self._capsule = _core.builder_create(name, three_axes(workgroup_size))
        self._lock = allocate_lock()
        self._bindings = 0

    def _call(self, name: str, *numbers: int) -> int:
        with self._lock:
            return _core.build(self._capsule, name, *numbers)

    def _value(self, type: str, name: str, *numbers: int) -> Value:
        return Value(self, self._call(name, *numbers), type)

    def _id(self, value: Value | float, type: str) -> int:
        return (value if isinstance(value, Value) else self.constant(value, type))._id

    def _declare(self, call: Callable[..., int], name: str | None, dtype: DTypeLike, *rest: int) -> Place:
        number, type = scalar_of(dtype)
        with self._lock:
            return Place(self, call(self._capsule, name, number, *rest), type)

    # Variables. With a `count` they are arrays, as a storage binding is without one.

    def binding(
        self,
        name: str,
        dtype: DTypeLike,
        access: Literal["read", "read_write", "uniform"] = "read",
        *,
        lanes: int = 1,
        count: int = 0,
        atomic: bool = False,
        at: tuple[int, int] | None = None,
    ) -> Place:
        """`at` is a group and a number. By default they are numbered in order."""
        location = at or (0, self._bindings)
        self._bindings += 1
        return self._declare(
            _core.build_binding, name, dtype, lanes, count, atomic, choose("access", access, ACCESSES), *location
        )

    def workgroup(self, dtype: DTypeLike, *, lanes: int = 1, count: int = 0, atomic: bool = False) -> Place:
        return self._declare(_core.build_workgroup, None, dtype, lanes, count, atomic)

    def local(self, dtype: DTypeLike, *, lanes: int = 1, count: int = 0) -> Place:
        return self._declare(_core.build_local, None, dtype, lanes, count, False)

    # Values

    def constant(self, value: float, dtype: DTypeLike) -> Value:
        number, type = scalar_of(dtype)
        least, most = range_of(number)
        if type in WIDENED or (number in INTEGERS and not (least <= value <= most and value % 1 == 0)):
            raise ArgumentError(f"{value} is no constant of type {type}. Fix: convert the other side with astype().")
        with self._lock:
            whole = int(value) if type[0] != "f" else 0
            return Value(self, _core.build_constant(self._capsule, number, whole, value), type)

    def id(self, name: str = "global", axis: int = 0) -> Value:
        """One of `IDS`, such as "global", "local" or "workgroup"."""
        return self._value("u32", "id", choose("id", name, IDS), axis)

    def _common_type(self, values: Sequence[Value | float]) -> str:
        types = [value.type for value in values if isinstance(value, Value)]
        return types[0] if types else "i32" if all(isinstance(value, int) for value in values) else "f32"

    def vector(self, *lanes: Value | float) -> Value:
        if not 2 <= len(lanes) <= 4:
            raise ArgumentError(f"a vector cannot have {len(lanes)} lanes. Fix: give 2, 3 or 4.")
        type = self._common_type(lanes)
        return self._value(type, "vector", *(self._id(lane, type) for lane in lanes))

    def op(self, name: str, *operands: Value | float) -> Value:
        """One of `OPS`, such as "sqrt", "max" or "select"."""
        number, calls = choose("op", name, OPS), {1: "unary", 2: "binary", 3: "ternary"}
        if len(operands) not in calls:
            raise ArgumentError(f"'{name}' was given {len(operands)} operands. Fix: give 1, 2 or 3.")
        type = self._common_type([value for place, value in enumerate(operands) if (name, place) not in OPERANDS])
        ids = [self._id(value, OPERANDS.get((name, place), type)) for place, value in enumerate(operands)]
        return self._value(RESULTS.get(name, type), calls[len(ids)], number, *ids)

    def subgroup(self, op: str, x: Value) -> Value:
        """One of `SUBGROUP_OPS`."""
        return self._value(x.type, "subgroup", choose("subgroup op", op, SUBGROUP_OPS), x._id)

    def shuffle(self, x: Value, lane: Value | int) -> Value:
        return self._value(x.type, "shuffle", x._id, self._id(lane, "u32"))

    def ballot(self, vote: Value) -> Value:
        return self._value("u32", "ballot", vote._id)

    def printf(self, format: str, *values: Value) -> None:
        with self._lock:
            _core.build_printf(self._capsule, format, tuple(value._id for value in values))

    # Control

    @contextmanager
    def if_(self, condition: Value) -> Iterator[None]:
        """Within the block, `else_` starts the other branch."""
        self._call("if", self._id(condition, "bool"))
        yield
        self._call("end")

    def else_(self) -> None:
        self._call("else")

    @contextmanager
    def loop(self) -> Iterator[None]:
        """Repeats until `break_` or `return_`."""
        self._call("loop")
        yield
        self._call("end")

    @contextmanager
    def for_(self, first: Value | int, limit: Value | int, step: Value | int = 1) -> Iterator[Value]:
        type = self._common_type((first, limit, step))
        yield self._value(type, "for", *(self._id(bound, type) for bound in (first, limit, step)))
        self._call("end")

    def break_(self) -> None:
        self._call("break")

    def continue_(self) -> None:
        self._call("continue")

    def return_(self) -> None:
        self._call("return")

    def barrier(self) -> None:
        self._call("barrier")
