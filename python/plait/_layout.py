"""WGSL's types, and laying Python's and NumPy's values out as those lie in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from plait._errors import ArgumentError
from plait._items import BY_NAME, host_array, numpy_type

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

KINDS = ("scalar", "atomic", "vector", "matrix", "array", "struct")


class Member(NamedTuple):
    name: str
    type: Type
    offset: int


class Type:
    """The type of a kernel's variable. Sizes are in bytes."""

    def __init__(self, described: tuple[Any, ...]) -> None:
        self.name: str = described[0]
        self.kind = KINDS[described[1]]
        self.scalar: str | None = described[2]
        """What it is made of, unless that is a struct."""
        self.size: int = described[3]
        """Where it is runtime-sized, the bytes before the first element."""
        self.align: int = described[4]
        self.runtime_sized: bool = described[5]
        self.count: int = described[6]
        """Of components, columns, elements or members; 0 for a runtime-sized array."""
        self.stride: int = described[7]
        self.element: Type | None = described[8] and Type(described[8])
        self._members = described[9]

    @cached_property
    def members(self) -> tuple[Member, ...]:
        return tuple(Member(name, Type(described), offset) for name, described, offset in self._members)

    def __repr__(self) -> str:
        return self.name


def tail_of(type: Type) -> Type:
    """The array that a runtime-sized type ends in."""
    return type.members[-1].type if type.members else type


def record_type(type: Type, count: int = 0) -> np.dtype[Any]:
    """NumPy's type of the same layout, in which a padded vec3 has 4 components. `count` sizes a runtime-sized array."""
    import numpy as np

    if type.members:
        names, types, offsets = zip(*type.members, strict=True)
        formats = [record_type(each, count) for each in types]
        size = type.size + count * tail_of(type).stride * type.runtime_sized
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if not type.element:
        return numpy_type(BY_NAME[str(type.scalar)])
    element = element_type(type)
    return np.dtype((element.base, (type.count or count, *element.shape)))


def element_type(type: Type) -> np.dtype[Any]:
    """That of an array's element, with its padding."""
    import numpy as np

    assert type.element
    element = record_type(type.element)
    return np.dtype((element.base, (4,))) if element.itemsize < type.stride else element


class Leaf(NamedTuple):
    """The scalars at one path of members, through all the arrays on the way."""

    path: tuple[str, ...]
    dtype: np.dtype[Any]
    offset: int
    shape: tuple[int, ...]  # 0 for the runtime-sized axis
    strides: tuple[int, ...]
    is_padded: bool = False  # its rows of 3 are elements that take the room of 4


def leaves_of(type: Type) -> Iterator[Leaf]:
    if type.element:
        pads = type.element.kind == "vector" and type.element.size < type.stride
        for leaf in leaves_of(type.element):
            shape, strides = (type.count, *leaf.shape), (type.stride, *leaf.strides)
            yield leaf._replace(shape=shape, strides=strides, is_padded=leaf.is_padded or pads)
    elif type.members:
        for name, member, offset in type.members:
            for leaf in leaves_of(member):
                yield leaf._replace(path=(name, *leaf.path), offset=offset + leaf.offset)
    else:
        yield Leaf((), numpy_type(BY_NAME[str(type.scalar)]), 0, (), ())


def has_rows_of(shape: tuple[int, ...], element: tuple[int, ...]) -> bool:
    """Whether the last axes are those of an element, or the last one holds all its numbers."""
    return shape[len(shape) - len(element) :] == element or shape[-1:] == (math.prod(element),)


def is_bytes_for(type: Type, dtype: np.dtype[Any]) -> bool:
    """Whether items of that type could only be meant as the bytes of a value, and not as its numbers."""
    return dtype.char == "B" and type.scalar != "u8"


def check_whole_elements(what: str, type: Type, size: int) -> None:
    if type.runtime_sized and size > type.size and (size - type.size) % tail_of(type).stride:
        raise ArgumentError(
            f"{what} is {type}, with a stride of {tail_of(type).stride} bytes, and was given {size} bytes. Fix: give "
            f"{f'{type.size} bytes and then ' if type.size else ''}a whole number of elements."
        )


def lies_as(type: Type, dtype: np.dtype[Any], shape: tuple[int, ...]) -> bool:
    """Whether a contiguous array's bytes are a value of the type as they are, or for a fixed size start with one."""
    size, stride = math.prod(shape) * dtype.itemsize, tail_of(type).stride * type.runtime_sized
    count, rest = divmod(size - type.size, stride) if stride else (0, size < type.size)
    if count < 0 or rest:
        return False
    if dtype.names:
        return dtype == record_type(type, count).base
    leaves = list(leaves_of(type))
    if any(leaf.dtype != dtype and (leaf.dtype.name, dtype.name) != ("bfloat16", "uint16") for leaf in leaves):
        return False
    has_no_padding = size == sum(math.prod(n or count for n in leaf.shape) for leaf in leaves) * dtype.itemsize
    if has_no_padding and (len(shape) < 2 or not size):
        return True
    is_exact = size == type.size
    while len(type.members) == 1:
        type = type.members[0].type
    if type.members and type.runtime_sized and has_no_padding:
        type = tail_of(type)
    if not type.element:
        return has_no_padding or (bool(type.members) and shape[-1:] == (type.size // dtype.itemsize,))
    if type.kind == "vector":
        return is_exact or shape[-1] in (type.count, type.align // dtype.itemsize)
    element = element_type(type)
    if element.base.names:
        numbers = element.base.itemsize // dtype.itemsize
        is_split = has_no_padding and any(math.prod(shape[axis:]) == numbers for axis in range(len(shape)))
        return is_split or has_rows_of(shape, (*element.shape, numbers))
    return has_rows_of(shape, element.shape)


def members_of(what: str, type: Type, value: Any) -> dict[str, Any]:
    """From a dict, from records, or from a list of either."""
    names = [member.name for member in type.members]
    if isinstance(value, list | tuple):
        each = [members_of(what, type, item) for item in value]
        return {name: [item[name] for item in each] for name in names}
    fields = getattr(getattr(value, "dtype", None), "names", None)
    if not fields and not isinstance(value, Mapping):
        if len(names) == 1:
            return {names[0]: value}
        raise ArgumentError(f"{what} is a struct {type}. Fix: give a dict or records with {', '.join(names)}.")
    faults = [f"lacks '{name}'" for name in names if name not in (fields or value)]
    faults += [] if fields else [f"has an unknown member {name!r}" for name in value if name not in names]
    if faults:
        raise ArgumentError(f"{what} {' and '.join(faults)}. Fix: give the members of {type}: {', '.join(names)}.")
    return {name: value[name] for name in names}


def parts_of(what: str, type: Type, value: Any) -> Iterator[tuple[str, Any]]:
    """The name and the value of each leaf."""
    if type.element:
        yield from parts_of(what, type.element, value)
    elif type.members:
        given = members_of(what, type, value)
        for name, member, _ in type.members:
            yield from parts_of(f"{what}.{name}", member, given[name])
    else:
        yield what, value


def fit(what: str, leaf: Leaf, value: Any, count: int | None) -> tuple[NDArray[Any], tuple[int, ...]]:
    """The leaf's value as an array, and the shape that it takes in memory."""
    is_bits = leaf.dtype.name == "bfloat16" and getattr(value, "dtype", None) == "uint16" and hasattr(value, "flags")
    whole = host_array(what, value.view(leaf.dtype) if is_bits else value, leaf.dtype)
    given = whole[..., :3] if leaf.is_padded and whole.ndim > 1 and whole.shape[-1] == 4 else whole
    count = given.size // math.prod(filter(None, leaf.shape)) if count is None else count
    shape = tuple(length or count for length in leaf.shape)
    has_padding = len(shape) > 1 and shape[-1] == 3 and leaf.strides[-2] > 3 * leaf.strides[-1]
    is_flat = given.ndim < 2 and not has_padding
    if given.size == math.prod(shape) and (is_flat or not given.size or has_rows_of(given.shape, shape[1:])):
        return given, shape
    wanted = ", ".join(str(length or "N") for length in leaf.shape)
    stride = f", with a stride of {leaf.strides[0]} bytes" if leaf.strides else ""
    raise ArgumentError(f"{what} has shape {whole.shape}, and its variable ({wanted}){stride}. Fix: give that shape.")


class Packed:
    """A value in its variable's layout."""

    def __init__(self, what: str, type: Type, value: Any, is_written: bool = False) -> None:
        import numpy as np

        count, fitted = None, []
        for leaf, (name, part) in zip(leaves_of(type), parts_of(what, type, value), strict=True):
            given, shape = fit(name, leaf, part, count)
            if is_written and given.size and not np.may_share_memory(given, value):
                raise ArgumentError(
                    f"{name} is written as {leaf.dtype}, and was given {part.dtype}, which cannot take the result. "
                    f"Fix: convert it with .astype('{leaf.dtype}')."
                )
            count = shape[0] if 0 in leaf.shape else count
            fitted.append((leaf, given, shape))
        self.count = count or 0
        self.memory = bytearray(type.size + self.count * tail_of(type).stride)
        self.pairs: list[tuple[NDArray[Any], NDArray[Any]]] = [
            (given, np.ndarray(shape, leaf.dtype, self.memory, leaf.offset, leaf.strides))
            for leaf, given, shape in fitted
            if given.size
        ]
        for given, place in self.pairs:
            place[...] = given.reshape(place.shape)

    def unpack(self) -> None:
        """Writes the memory back to the NumPy array that it came from."""
        for given, place in self.pairs:
            given[...] = place.reshape(given.shape)
