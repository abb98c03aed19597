"""Seeded contents for a kernel's bindings, and comparing what two devices made of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaders.library import Binding, Layout

RUNTIME_BYTES = 1 << 16  # of a runtime-sized array, or one element if that is more
FORMATS = {"u32": "u4", "i32": "i4", "f32": "f4", "u64": "u8", "i64": "i8", "f64": "f8"}
FORMATS |= {"f16": "f2", "bf16": "u2", "u8": "u1", "i8": "i1"}
# Of the value's size plus 1. They allow for sums in another order, and for the functions that WGSL asks least of.
TOLERANCES = {"f16": 2e-2, "f32": 1e-3, "f64": 1e-6}

Contents = dict[Binding, bytes]


def count_of(array: Layout) -> int:
    return array.count or max(1, RUNTIME_BYTES // array.stride)


def size_of(layout: Layout) -> int:
    offset, last = layout.members[-1] if layout.members else (0, layout)
    if not last.element or last.count:
        return layout.size
    return -(-(offset + count_of(last) * last.stride) // layout.align) * layout.align


def fields(layout: Layout, offsets: NDArray[np.int64]) -> Iterator[tuple[str, NDArray[np.int64]]]:
    """Each kind of scalar in values of that layout at those offsets, with its offsets."""
    if layout.element:
        yield from fields(layout.element, (offsets[:, None] + np.arange(count_of(layout)) * layout.stride).ravel())
    elif not layout.members:
        yield layout.scalar, offsets
    for offset, member in layout.members:
        yield from fields(member, offsets + offset)


def scalars(binding: Binding, data: bytes | bytearray) -> Iterator[tuple[str, NDArray[Any], NDArray[np.int64]]]:
    """Each kind of scalar, the data seen as an array of that kind, and the indices that do hold one."""
    for scalar, offsets in fields(binding.layout, np.zeros(1, np.int64)):
        kind = np.dtype(FORMATS[scalar])
        yield scalar, np.frombuffer(data, kind, len(data) // kind.itemsize), offsets // kind.itemsize


def make_contents(bindings: list[Binding], seed: int, wide: bool) -> Contents:
    """Integers are small, since many are counts and indices. With `wide`, those in large read-only arrays take most
    of their bits, as packed data does, but never those that would make a huge f16 or f32."""
    contents = {}
    for position, binding in enumerate(bindings):
        random = np.random.default_rng([seed, position, wide])
        data = bytearray(size_of(binding.layout))
        for scalar, values, indices in scalars(binding, data):
            if scalar in TOLERANCES:
                values[indices] = random.uniform(0.125 if len(indices) == 1 else -1, 1, len(indices))
            elif wide and binding.access == "read" and len(indices) > 64:
                values[indices] = random.integers(0, 2**32, len(indices)) & 0x33FF33FF
            else:
                values[indices] = random.integers(1, 5, len(indices))
        contents[binding] = bytes(data)
    return contents


def find_difference(expected: Contents, got: Contents, ieee: bool) -> str | None:
    """The first scalar that differs. WebGPU leaves infinity and NaN open, so they count only with `ieee`."""
    for binding, data in expected.items():
        for (scalar, values, indices), (_, others, _) in zip(scalars(binding, data), scalars(binding, got[binding])):
            x, y = values[indices], others[indices]
            same = x == y
            if scalar in TOLERANCES:
                with np.errstate(all="ignore"):
                    tolerance = TOLERANCES[scalar]
                    same |= np.isclose(y.astype(float), x.astype(float), tolerance, tolerance, equal_nan=True)
                same |= ~np.isfinite(x) & (not ieee)
            if not same.all():
                first = int(np.argmin(same))
                offset = indices[first] * values.itemsize
                return f"{binding.name}+{offset}: {y[first]}, not {x[first]} ({np.sum(~same)} such {scalar})"
    return None
