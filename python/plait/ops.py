"""The ops that models need. Each is queued, as a kernel is, or goes into the thread's recording.

They take float32, float16, bfloat16, int32, uint32, int8, uint8 and bool, with any strides, and `cast` takes 64-bit
types too. Operands must have one type. Floats are computed in float32. Each takes `out=`, which may be a view and may
overlap the inputs, and goes to the queue of `out` or else of its first array. plait/ops.h has each one's shapes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeVar

from plait import _core
from plait._errors import ArgumentError, choose, expect
from plait._items import BOOL, BY_NAME, BY_NUMBER, BYTE, INTEGERS, items_of
from plait._views import lengths_of
from plait.builder import Builder

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from plait._array import Array
    from plait._views import Shape

_Operand = TypeVar("_Operand", "Array", "Array | float")


def _result(out: Array | None, dtype: DTypeLike | None) -> Array | int | None:
    """Where an op puts its result: an array, or the type of a new one."""
    if out is not None:
        expect("`out`", out, _core.Array, "one from Device.array() or zeros()")
    if dtype is None:
        return out
    number = items_of(dtype)[0]
    if not number or (out is not None and out._type != number):
        raise ArgumentError(f"the result cannot be {dtype}. Fix: give a type that ops take, and `out` of that type.")
    return number if out is None else out


def _as_float(x: _Operand) -> _Operand:
    """For a mean and for Python's `/`, which never truncate."""
    return cast(x, "f32") if isinstance(x, _core.Array) and x._type in (BOOL, *INTEGERS) else x


# Pointwise ops. Inputs broadcast, and any may be a number. Integers wrap and divide as in a kernel.


def neg(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(101, x, out)


def abs(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(102, x, out)


def relu(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(103, x, out)


def sigmoid(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(104, x, out)


def tanh(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(105, x, out)


def exp(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(106, x, out)


def log(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(107, x, out)


def sqrt(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(108, x, out)


def silu(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(109, x, out)


def gelu(x: Array, approximate: Literal["none", "tanh"] = "none", *, out: Array | None = None) -> Array:
    return _core.unary(choose("approximation", approximate, {"none": 110, "tanh": 111}), x, out)


def add(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(201, a, b, out)


def sub(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(202, a, b, out)


def mul(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(203, a, b, out)


def div(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(204, a, b, out)


def maximum(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(205, a, b, out)


def minimum(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(206, a, b, out)


def equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(207, a, b, out)


def not_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(208, a, b, out)


def less(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(209, a, b, out)


def less_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(210, a, b, out)


def greater(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(211, a, b, out)


def greater_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(212, a, b, out)


def where(condition: Array, a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.where(condition, a, b, out)


def _cast_by_kernel(x: Array, number: int, out: Array | None) -> Array:
    """The library's tensors have no 64-bit types, and its kernels do."""
    dev, builder = (x if out is None else out).device, Builder("cast", 256)
    source, target = (BY_NUMBER[BYTE if each == BOOL else each].wgsl for each in (x._type, number))
    value, place = builder.binding("x", source)[builder.id()], builder.binding("out", target, "read_write")
    place[builder.id()] = (value != 0 if number == BOOL else value).astype(place.type)
    made = dev.empty(x.shape, BY_NUMBER[number].wgsl)
    dev.kernel(builder).run({"x": (x if x.contiguous else x.on(dev).copy())._bytes(), "out": made._bytes()})
    if out is None:
        return made
    out[...] = made
    return out


def cast(x: Array, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    """Converts as a kernel does: a float is truncated and clamped to 32 or 64 bits, and an integer wraps."""
    result = _result(out, dtype)
    number = result._type if isinstance(result, _core.Array) else result
    if isinstance(x, _core.Array) and x._type and number and 8 in (x.itemsize, BY_NUMBER[number].size):
        return _cast_by_kernel(x, number, out)
    return not_equal(x, 0, out=out) if number == BOOL else _core.cast(x, result)


def copy(x: Array, *, out: Array | None = None) -> Array:
    """`x` broadcasts to `out`."""
    return _core.copy(x, out)


def fill(value: float, *, out: Array) -> Array:
    return _core.fill(value, out)


def uniform(seed: int, step: Array | None = None, *, out: Array) -> Array:
    """Floats from 0 to below 1, or any integers. `step` is read when the op runs, so that replays can differ."""
    return _core.draw(0, seed, step, out)


def normal(seed: int, step: Array | None = None, *, out: Array) -> Array:
    """Floats with a mean of 0 and a variance of 1."""
    return _core.draw(1, seed, step, out)


# Ops along axes.


def _reduce(kind: int, x: Array, axis: Shape | None, keepdims: bool, out: Array | int | None) -> Array:
    return _core.reduce(kind, x, None if axis is None else lengths_of(axis), keepdims, out)


def _counted(x: Array) -> Array:
    """Truths and bytes are summed as 32-bit integers."""
    is_narrow = isinstance(x, _core.Array) and x._type in (BOOL, BYTE, BY_NAME["i8"].number)
    return cast(x, "u32" if x._type == BYTE else "i32") if is_narrow else x


def sum(
    x: Array,
    axis: Shape | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    return _reduce(301, _counted(x), axis, keepdims, _result(out, dtype))


def mean(
    x: Array,
    axis: Shape | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    return _reduce(302, _as_float(x), axis, keepdims, _result(out, dtype))


def max(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(303, x, axis, keepdims, out)


def min(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(304, x, axis, keepdims, out)


def argmax(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    """The first such place, as a uint32 unless `out` is an int32."""
    return _reduce(305, x, axis, keepdims, out)


def argmin(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(306, x, axis, keepdims, out)


def cumsum(x: Array, axis: int | None = None, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    """With no axis, of the flattened array."""
    flat = x.reshape(-1) if axis is None and isinstance(x, _core.Array) else x
    return _core.cumsum(_counted(flat), axis or 0, _result(out, dtype))


def topk(
    x: Array, k: int, axis: int = -1, largest: bool = True, *, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """The values in order, and their places."""
    if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
        raise ArgumentError("`out` is no pair. Fix: give (values, indices).")
    return _core.top_k(x, k, axis, not largest, *(out or (None, None)))


def softmax(x: Array, axis: int = -1, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    return _core.softmax(x, axis, _result(out, dtype))


def rms_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, eps: float = 1e-5, *, out: Array | None = None
) -> Array:
    """Along the last axis."""
    return _core.rms_norm(x, weight, bias, eps, out)


def layer_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, eps: float = 1e-5, *, out: Array | None = None
) -> Array:
    """Along the last axis."""
    return _core.layer_norm(x, weight, bias, eps, out)


# Products and layers. An `implementation` is a name from the manual's table, which must suit the problem.


def matmul(a: Array, b: Array, *, dtype: DTypeLike | None = None, out: Array | None = None) -> Array:
    return _core.matmul(a, b, out if dtype is None else _result(out, dtype))


def gemm(
    a: Array,
    b: Array,
    alpha: float = 1,
    beta: float = 0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    *,
    dtype: DTypeLike | None = None,
    implementation: str | None = None,
    out: Array | None = None,
) -> Array:
    """out = alpha * a @ b + beta * out."""
    return _core.gemm(a, b, transpose_a, transpose_b, alpha, beta, implementation, _result(out, dtype))


def quantized_matmul(
    x: Array,
    weights: Array,
    format: Literal["q8_0", "q4_0"],
    *,
    dtype: DTypeLike | None = None,
    implementation: str | None = None,
    out: Array | None = None,
) -> Array:
    """x times the transpose of weights that are rows of GGUF's blocks, as uint8."""
    number = choose("format", format, {"q8_0": 401, "q4_0": 402})
    return _core.quantized_matmul(x, weights, number, implementation, _result(out, dtype))


def conv2d(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Shape = 1,
    padding: Shape = 0,
    dilation: Shape = 1,
    groups: int = 1,
    *,
    implementation: str | None = None,
    out: Array | None = None,
) -> Array:
    return _core.conv2d(x, weight, bias, stride, padding, dilation, groups, implementation, out)


def attention(
    q: Array,
    k: Array,
    v: Array,
    causal: bool = False,
    scale: float | None = None,
    *,
    mask: Array | None = None,
    key_count: Array | None = None,
    implementation: str | None = None,
    out: Array | None = None,
) -> Array:
    """Of [batch, heads, tokens, width], where `k` and `v` may have fewer heads.

    `key_count` says how much of a cache is filled, and is read when the op runs. With `causal`, the last query lines up
    with the last key that counts.
    """
    return _core.attention(q, k, v, mask, key_count, causal, scale, implementation, out)


def rope(
    x: Array,
    positions: Array | None = None,
    base: float = 10000,
    rotary_width: int | None = None,
    interleaved: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """Turns pairs of [..., tokens, width] by their token's position, which is read when the op runs."""
    return _core.rope(x, positions, base, rotary_width or 0, interleaved, out)


# Indices are int32 or uint32. One that is out of range, as a negative one is, reads zero and writes nothing.


def embedding(indices: Array, weight: Array, *, out: Array | None = None) -> Array:
    """Rows of `weight`."""
    return _core.embedding(weight, indices, out)


def gather(x: Array, axis: int, indices: Array, *, out: Array | None = None) -> Array:
    """For axis 1, out[i, j] = x[i, indices[i, j]]."""
    return _core.gather(x, axis, indices, out)


def scatter(x: Array, axis: int, indices: Array, *, out: Array) -> Array:
    """For axis 1, out[i, indices[i, j]] = x[i, j], and the rest of `out` stays."""
    return _core.scatter(x, axis, indices, out)
