"""The ops that models need. Each is queued, as a kernel is, or goes into the thread's recording.

They take float32, float16, bfloat16, bool and the integers of 8, 32 and 64 bits, with any strides, and `cast` takes
float64 too. Integers promote to one another as in NumPy, and to float32 beside a Python float. Arrays of floats must
have one type, and are computed in float32. Each op takes `out=`, which may be a view and may overlap the inputs, and
goes to the queue of `out` or else of its first array. plait/ops.h has each one's shapes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from plait import _core, _kinds
from plait._errors import ArgumentError, choose, expect
from plait._items import BOOL, BY_NUMBER, BYTE, F32, F64, I32, I64, U64, UNSIGNED, items_of
from plait._promotion import INTEGRAL, as_float, converted, is_integral, on_queue_of, promoted, type_of_number
from plait._recording import one_step
from plait._views import lengths_of
from plait.builder import Builder

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from plait._array import Array
    from plait._views import Shape

_F32_EPSILON = 2**-23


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


# Pointwise ops. Inputs broadcast, and any may be a number. Integers wrap.


def neg(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.NEG, x, out)


def abs(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.ABS, x, out)


def relu(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.RELU, x, out)


@one_step
def sigmoid(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.SIGMOID, as_float(x, out), out)


@one_step
def tanh(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.TANH, as_float(x, out), out)


@one_step
def exp(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.EXP, as_float(x, out), out)


@one_step
def log(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.LOG, as_float(x, out), out)


@one_step
def sqrt(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.SQRT, as_float(x, out), out)


def silu(x: Array, *, out: Array | None = None) -> Array:
    return _core.unary(_kinds.SILU, x, out)


def gelu(x: Array, approximate: Literal["none", "tanh"] = "none", *, out: Array | None = None) -> Array:
    return _core.unary(choose("approximation", approximate, {"none": _kinds.GELU, "tanh": _kinds.GELU_TANH}), x, out)


def add(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.ADD, a, b, out)


def sub(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.SUB, a, b, out)


def mul(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.MUL, a, b, out)


@one_step
def div(
    a: Array | float,
    b: Array | float,
    *,
    rounding_mode: Literal["trunc", "floor"] | None = None,
    out: Array | None = None,
) -> Array:
    """True division, in which integers give float32. With a `rounding_mode` they stay integers, and give 0 over 0."""
    if rounding_mode is not None:
        modes = {"trunc": _kinds.TRUNC_DIV, "floor": _kinds.FLOOR_DIV}
        return _core.binary(choose("rounding mode", rounding_mode, modes), a, b, out)
    if is_integral(out):
        raise ArgumentError(
            f"a true quotient cannot be stored in {out._summary}. Fix: store it in floats, or round it, with `//` or "
            "with rounding_mode='trunc'."
        )
    return _core.binary(_kinds.DIV, as_float(a, out, a), as_float(b, out, a, b), out)


def maximum(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.MAXIMUM, a, b, out)


def minimum(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.MINIMUM, a, b, out)


def equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.EQUAL, a, b, out)


def not_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.NOT_EQUAL, a, b, out)


def less(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.LESS, a, b, out)


def less_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.LESS_EQUAL, a, b, out)


def greater(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.GREATER, a, b, out)


def greater_equal(a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    return _core.binary(_kinds.GREATER_EQUAL, a, b, out)


@one_step
def where(condition: Array, a: Array | float, b: Array | float, *, out: Array | None = None) -> Array:
    """Two numbers give the type that Device.array() would."""
    if isinstance(condition, _core.Array) and condition._type not in (BOOL, BYTE):
        condition = cast(on_queue_of(condition, out), bool)
    a, b = promoted(a, b, out, condition)
    types = {type_of_number(a), type_of_number(b)}
    if out is not None or not types <= {BOOL, I32}:
        return _core.where(condition, a, b, out)
    return _core.where(condition, a, b, I32 if I32 in types else BYTE)


def _cast_by_kernel(x: Array, number: int, out: Array | None) -> Array:
    """The library's tensors have no float64, and its kernels do."""
    dev, builder = (x if out is None else out).device, Builder("cast", 256)
    source, target = (BY_NUMBER[BYTE if each == BOOL else each].numpy for each in (x._type, number))
    value, place = builder.binding("x", source)[builder.id()], builder.binding("out", target, "read_write")
    place[builder.id()] = (value != 0 if number == BOOL else value).astype(place.type)
    made = dev.empty(x.shape, BY_NUMBER[number].numpy)
    dev.kernel(builder).run({"x": (x if x.contiguous else x.on(dev).copy())._bytes(), "out": made._bytes()})
    if out is None:
        return made
    out[...] = made
    return out


@one_step
def cast(x: Array, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    """Converts as a kernel does: a float is truncated and clamped to 32 or 64 bits, and an integer wraps."""
    result = _result(out, dtype)
    number = result._type if isinstance(result, _core.Array) else result
    if isinstance(x, _core.Array) and x._type and number and F64 in (x._type, number):
        return _cast_by_kernel(x, number, out)
    return not_equal(x, 0, out=out) if number == BOOL else _core.cast(x, result)


def copy(x: Array, *, out: Array | None = None) -> Array:
    """`x` broadcasts to `out`."""
    return _core.copy(x, out)


def fill(value: float, *, out: Array) -> Array:
    expect("`out`", out, _core.Array, "one from Device.array() or zeros()")
    if not type_of_number(value):
        raise ArgumentError(
            f"`value` is of type {type(value).__name__}. Fix: give a number, or use copy() for an array."
        )
    number = float(value) if type_of_number(value) == F32 else int(value)
    return _core.copy(bool(number) if out._type == BOOL else number, out)


def uniform(seed: int, step: Array | None = None, *, out: Array) -> Array:
    """Floats from 0 to below 1, or any integers. `step` is read when the op runs, so that replays can differ."""
    return _core.draw(_kinds.UNIFORM, seed, step, out)


def normal(seed: int, step: Array | None = None, *, out: Array) -> Array:
    """Floats with a mean of 0 and a variance of 1."""
    return _core.draw(_kinds.NORMAL, seed, step, out)


# Ops along axes.


def _reduce(kind: int, x: Array, axis: Shape | None, keepdims: bool, out: Array | int | None) -> Array:
    return _core.reduce(kind, x, None if axis is None else lengths_of(axis), keepdims, out)


def _summed(x: Array, dtype: DTypeLike | None, out: Array | None) -> tuple[Array, Array | int | None]:
    """The terms, and where their sums go. As in NumPy, a `dtype` of another kind converts the terms first."""
    result = _result(out, dtype)
    if result is None:
        return x, (U64 if x._type in UNSIGNED else I64) if is_integral(x) else None
    type = result if isinstance(result, int) else result._type
    if type not in INTEGRAL:
        return as_float(x, out), result
    converts = dtype is not None and type != BOOL and isinstance(x, _core.Array) and x._type not in INTEGRAL
    return converted(x, type, out) if converts else x, result


@one_step
def sum(
    x: Array,
    axis: Shape | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """By default, integers and bools give int64, and unsigned integers uint64."""
    terms, result = _summed(x, dtype, out)
    return _reduce(_kinds.SUM, terms, axis, keepdims, result)


@one_step
def mean(
    x: Array,
    axis: Shape | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """Integers and bools give float32."""
    return _reduce(_kinds.MEAN, as_float(x, out), axis, keepdims, _result(out, dtype))


def max(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(_kinds.MAX, x, axis, keepdims, out)


def min(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(_kinds.MIN, x, axis, keepdims, out)


def argmax(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    """The first such place, as an int64 unless `out` has another type."""
    return _reduce(_kinds.ARGMAX, x, axis, keepdims, I64 if out is None else out)


def argmin(x: Array, axis: Shape | None = None, keepdims: bool = False, *, out: Array | None = None) -> Array:
    return _reduce(_kinds.ARGMIN, x, axis, keepdims, I64 if out is None else out)


@one_step
def cumsum(x: Array, axis: int | None = None, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    """With no axis, of the flattened array. The types are those of `sum`."""
    terms, result = _summed(x, dtype, out)
    if axis is None and isinstance(terms, _core.Array):
        terms = on_queue_of(terms, out).reshape(-1)
    return _core.cumsum(terms, axis or 0, result)


def topk(
    x: Array, k: int, axis: int = -1, largest: bool = True, *, out: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """The values in order, and their indices, as int64."""
    if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
        raise ArgumentError("`out` is no pair. Fix: give (values, indices).")
    values, indices = out or (None, None)
    return _core.top_k(x, k, axis, not largest, values, I64 if indices is None else indices)


def softmax(x: Array, axis: int = -1, dtype: DTypeLike | None = None, *, out: Array | None = None) -> Array:
    return _core.softmax(x, axis, _result(out, dtype))


def rms_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """Along the last axis. By default `eps` is float32's epsilon for every type, as in PyTorch."""
    return _core.rms_norm(x, weight, bias, _F32_EPSILON if eps is None else eps, out)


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
    number = choose("format", format, {"q8_0": _kinds.Q8_0, "q4_0": _kinds.Q4_0})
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
    """Turns pairs of [..., tokens, width] by their token's position, which is read when the op runs.

    Only the first `rotary_width` elements turn: by default all of them, and with 0 none.
    """
    if rotary_width == 0:
        return copy(x, out=out)
    return _core.rope(x, positions, base, rotary_width or 0, interleaved, out)


# Indices are integers of 32 or 64 bits. One that is out of range, as a negative one is, makes the next wait raise
# IndexingError. With out_of_range="zero" it reads zero and writes nothing instead.

OutOfRange: TypeAlias = Literal["raise", "zero"]


def _by_index(kind: int, x: Array, axis: int, indices: Array, out_of_range: OutOfRange, out: Array | None) -> Array:
    is_zero = choose("rule for `out_of_range`", out_of_range, {"raise": False, "zero": True})
    return _core.by_index(kind, x, axis, indices, is_zero, out)


def embedding(indices: Array, weight: Array, *, out_of_range: OutOfRange = "raise", out: Array | None = None) -> Array:
    """Rows of `weight`."""
    return _by_index(_kinds.EMBEDDING, weight, 0, indices, out_of_range, out)


def gather(
    x: Array, axis: int, indices: Array, *, out_of_range: OutOfRange = "raise", out: Array | None = None
) -> Array:
    """For axis 1, out[i, j] = x[i, indices[i, j]]. The other axes broadcast, as in numpy.take_along_axis."""
    return _by_index(_kinds.GATHER, x, axis, indices, out_of_range, out)


def scatter(x: Array, axis: int, indices: Array, *, out_of_range: OutOfRange = "raise", out: Array) -> Array:
    """For axis 1, out[i, indices[i, j]] = x[i, j], and the rest of `out` stays."""
    return _by_index(_kinds.SCATTER, x, axis, indices, out_of_range, out)
