"""NumPy's and PyTorch's names have their meanings: types, promotion, rounding and the values at the edges."""

import operator

import numpy as np
import plait
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from package import refused
from plait import ops
from program import devices

WIDE = ["int64", "uint64"]
INTEGERS = ["int32", "uint32", *WIDE]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, on overflow and division by zero


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.long] * (name != "reference")) for name in devices()])
def dev(request, open_device):
    """Each new type costs the others a compile."""
    return open_device(request.param)


def same(got, expected, dtype=None):
    expected = np.asarray(expected, dtype)
    assert_array_equal(got.numpy(), expected, strict=True)


def integers(dtype, count=0):
    """Those near each power of two where a carry or a sign changes, and then seeded ones of any size."""
    near = [sign * 2**power + offset for power in (0, 16, 31, 32, 53, 63) for offset in (-1, 0, 1) for sign in (1, -1)]
    rng = np.random.default_rng(1)
    seeded = rng.integers(-(2**63), 2**63, count) >> rng.integers(0, 64, count)
    return np.concatenate([np.array([each % 2**64 for each in near], "uint64").astype(dtype), seeded.astype(dtype)])


@pytest.mark.parametrize("dtype", WIDE)
def test_64_bit_arithmetic_and_comparisons_are_numpys(dev, dtype):
    b = integers(dtype, 8)
    a, x, y = b[:, None], dev.array(b)[:, None], dev.array(b)
    for op in [operator.add, operator.sub, operator.mul, *COMPARISONS]:
        same(op(x, y), op(a, b))
    same(ops.maximum(x, y), np.maximum(a, b))
    same(ops.minimum(x, y), np.minimum(a, b))
    same(ops.where(x < y, y, x), np.where(a < b, b, a))
    same(-y, -b)
    same(abs(y), abs(b))
    same(ops.relu(y), np.maximum(b, 0))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_rounds_as_asked_and_the_remainder_has_the_divisors_sign(dev, dtype):
    b = np.concatenate([integers(dtype, 4), np.array([7, -7, 3, -3]).astype(dtype)])
    a, x, y = b[:, None], dev.array(b)[:, None], dev.array(b)
    same(x // y, a // b)
    same(x % y, a % b)
    same(ops.div(x, y, rounding_mode="trunc"), (a - np.fmod(a, b)) // b)
    assert_allclose((x / y[-4:]).numpy(), (a / b[-4:]).astype("f4"), 1e-6, strict=True)


def test_float_division_rounds_as_asked_and_its_remainder_is_exact(dev):
    b = np.array([1, 0.1, -0.1, 7, -7, 2, 6, 3, 1e10, -3e38, 1e-20, 5.5], "f4")
    if "ieee_754" in dev.info.features:
        b = np.append(b, np.array([0, np.inf, -np.inf, np.nan, 1e-42], "f4"))
    a, x, y = b[:, None], dev.array(b)[:, None], dev.array(b)
    same(x % y, a % b)
    assert_allclose((x // y).numpy(), a // b, 3e-7)
    assert_allclose(ops.div(x, y, rounding_mode="trunc").numpy(), np.trunc(a / b), 3e-7)


@pytest.mark.parametrize("dtype", WIDE)
def test_64_bit_casts_wrap_integers_and_round_floats_once(dev, dtype):
    halfway = np.array([2**40 + 2**16 + offset for offset in (-1, 0, 1)], dtype)
    values = np.concatenate([integers(dtype, 100), halfway, -halfway])
    for other in ["bool", "int8", "uint8", *INTEGERS, "float32"]:
        same(dev.array(values).astype(other), values.astype(other))
        narrow = (values // 2).astype(other)
        same(dev.array(narrow).astype(dtype), narrow.astype(dtype))
    clamped = {"int64": [-(2**63), -1, 0, 2**63 - 2**39], "uint64": [0, 0, 0, 2**64 - 2**40]}[dtype]
    same(dev.array([-1e30, -1.9, 0.9, 1e30]).astype(dtype), clamped, dtype)


@pytest.mark.parametrize(
    ("dtype", "number"), [("int64", 2**53 + 1), ("int64", -(2**63)), ("int64", 2**63 - 1), ("uint64", 2**64 - 1)]
)
def test_a_number_past_2_to_the_53_is_exact(host, dtype, number):
    x = host.zeros(2, dtype)
    for given in (number, np.dtype(dtype).type(number)):
        assert (x + given).tolist() == ops.where(x > 0, x, given).tolist() == [number] * 2
        filled = ops.fill(given, out=host.zeros(1, dtype))
        assert (filled.item(), (filled == given).item(), (filled == number - 1).item()) == (number, True, False)


def test_a_list_of_64_bit_integers_is_written_exactly(host):
    x = host.zeros(2, "uint64")
    for given in ([2**63 + 1, 1], [2**53 + 1, 2.0]):
        x.write(given)
        assert x.tolist() == given
    for given in ([2**63 + 1, -1], [0.5, 1], [np.nan, 1]):
        with refused("cannot hold"):
            x.write(given)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_arithmetic_refuses_a_number_that_the_type_cannot_hold(host, dtype):
    for number in (np.iinfo(dtype).min - 1, np.iinfo(dtype).max + 1):
        with refused("cannot hold", f"{np.iinfo(dtype).min} to {np.iinfo(dtype).max}"):
            host.zeros(1, dtype) + number


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", *INTEGERS])
def test_integers_compare_exactly_with_any_number(host, dtype):
    values = np.append(integers("int64"), 2**24 + 1).astype(dtype)
    x = host.array(values)
    limits = [sign * 2**power + offset for power in (7, 8, 31, 32, 63, 64) for sign in (1, -1) for offset in (-1, 0)]
    for number in (*limits, -1, 0, 1, 1.0, 0.5, -0.5, 2.0**24, -(2**70), 2**70, np.inf, -np.inf, np.nan):
        for op in COMPARISONS:
            assert op(x, number).tolist() == [op(each, number) for each in values.tolist()]
            assert op(number, x).tolist() == [op(number, each) for each in values.tolist()]
    assert ops.less(0.5, x).tolist() == (values > 0).tolist()


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", *INTEGERS])
def test_integer_sums_have_64_bits(dev, dtype):
    values = integers(dtype, 4464).reshape(2, 2250)
    x = dev.array(values)
    same(x.sum(), values.sum())
    same(x.T.reshape(75, 60).sum(0), values.T.reshape(75, 60).sum(0))
    same(x.cumsum(1), values.cumsum(1))
    same(x.cumsum(0), values.cumsum(0))
    same(x[:0].sum(0), values[:0].sum(0))


def test_a_sum_has_the_type_that_is_asked_for(host):
    values = np.array([2**31 - 1, 2**31 - 1, 5], "int32")
    x, wide = host.array(values), host.array(values.astype("int64"))
    for dtype in [*INTEGERS, "float32"]:
        same(x.sum(dtype=dtype), values.sum(dtype=dtype))
        same(wide.cumsum(dtype=dtype), values.cumsum(dtype=dtype))
    same(host.array([1.5, 1.5]).sum(dtype="int32"), 2, "int32")
    same(x.mean(), values.mean(), "float32")
    same(host.array(np.full(8, 2**62)).mean(), 2**62, "float32")
    same(ops.cumsum(wide, out=wide), values.cumsum())


@pytest.mark.parametrize("dtype", WIDE)
def test_extremes_and_topk_order_64_bit_integers_by_both_words(dev, dtype):
    values = np.stack([integers(dtype, 2064), 2**40 + integers("uint32", 2064).astype(dtype)])
    x = dev.array(values)
    for name in ("max", "min", "argmax", "argmin"):
        same(getattr(x, name)(1), getattr(values, name)(1))
    for largest in (True, False):
        order = np.argsort(~values[:, :300] if largest else values[:, :300], kind="stable")[:, :40]
        top, indices = ops.topk(x[:, :300], 40, largest=largest)
        same(indices, order)
        same(top, np.take_along_axis(values, order, 1))


@pytest.mark.parametrize("dtype", WIDE)
def test_indices_positions_and_steps_may_have_64_bits(dev, dtype):
    values, order = integers(dtype).reshape(6, 6), np.array([5, 0, 3], dtype)
    x, indices, floats = dev.array(values), dev.array(order), dev.array(np.ones((3, 4), "f4"))
    same(ops.embedding(indices, x), values[order])
    same(ops.gather(x, 1, indices[None]), values[:, order])
    spread = np.zeros_like(values)
    spread[:, order] = values[:, :3]
    same(ops.scatter(x[:, :3], 1, indices, out=dev.zeros((6, 6), dtype)), spread)
    same(ops.rope(floats, indices), ops.rope(floats, indices.astype("int32")).numpy())
    bits = ops.uniform(1, indices[0], out=dev.empty(50, dtype)).numpy()
    same(ops.uniform(1, dev.array(5), out=dev.empty(50, "uint32")), bits.astype("uint32"))
    assert len(set(bits >> 32)) == 50


def test_integer_arrays_promote_as_in_numpy(host):
    for first in ["bool", "int8", "uint8", *INTEGERS]:
        for second in INTEGERS:
            a, b = integers(first), integers(second)[::-1]
            x, y = host.array(a), host.array(b)
            if np.result_type(a, b).kind == "f":
                with refused("astype('int64')"):
                    x + y
                continue
            same(x - y, a - b)
            same(y < x, b < a)
            same(ops.where(y > 1, x, y), np.where(b > 1, a, b))


def test_sums_and_indices_can_be_stored_in_32_bits(host):
    x, tokens = host.array([1.0, 9.0, 5.0]), host.zeros(7, "uint32")
    best = x.argmax()
    tokens[0] = best
    tokens[1].write(best + 1)
    ops.copy(best + 2, out=tokens[2])
    ops.sum(x > 0, out=tokens[3])
    tokens[3] += best
    ops.scatter((best + 4)[None], 0, best + 3, out=tokens)
    ops.gather(ops.topk(x, 3)[1], 0, best[None], out=tokens[5:6])
    ops.argmax(x, out=tokens[6])
    same(tokens, [1, 2, 3, 4, 5, 2, 1], "uint32")
    best[...] = tokens[4]
    same(best, 5, "int64")


def test_a_python_float_makes_floats_of_integers(host):
    x = host.array([50_000, -7])
    formulas = "x*1e5 x+0.5 2.0-x x**2.0 x**1.0 x**f4(2) x//2.0 (x>0)*2.5 x/2 7/x x/(x-1)"
    for formula in formulas.split():
        expected = eval(formula, {"x": x.numpy(), "f4": np.float32})
        same(eval(formula, {"x": x, "f4": np.float32}), expected, "float32")
    same(ops.div(x, host.array([2, 2])), [25_000, -3.5], "float32")
    same(ops.sqrt(host.array([4, 9])), [2, 3], "float32")
    same(x**2, x.numpy() ** 2)
    same((x > 0) * 2, [2, 0], "int32")
    with refused("rounding_mode='trunc'"):
        x /= 2
    same(ops.div(x, 2, rounding_mode="trunc", out=x), [25_000, -3], "int32")


def test_a_power_of_halves_is_rounded_once(host):
    values = np.linspace(0.9, 1.1, 50).astype("f2")
    assert_allclose((host.array(values) ** 50).numpy(), values.astype("f8") ** 50, 2**-10)


def test_a_promoted_operand_is_converted_on_the_ops_own_queue(host):
    other = host.queue()
    x, out = host.array([1, 2]).on(other), host.zeros(2)
    with host.record() as graph:
        ops.mul(x, 0.5, out=out)
    x.write([4, 6]), other.wait(), graph.replay()
    assert out.tolist() == [2, 3]


def test_where_gives_numbers_their_own_type(host):
    mask = host.array([True, False])
    same(ops.where(mask, 2**24 + 1, 0), [2**24 + 1, 0], "int32")
    same(ops.where(mask, 1, 0.5), [1, 0.5], "float32")
    same(ops.where(mask, False, True), [False, True])
    same(ops.where(mask, mask, 5), [1, 5], "int32")
    same(ops.where(mask, host.array([3, 4]), 0.5), [3, 0.5], "float32")


def test_any_number_but_zero_is_a_true_condition(host):
    for values in (np.array([0.5, 0, np.nan], "f4"), np.array([256, 0, 2**32])):
        same(ops.where(host.array(values), 1, 2), np.where(values, 1, 2), "int32")


@pytest.mark.parametrize(
    "line",
    [
        "x * 0.5",
        "x / x",
        "x < wide",
        "x ** 3.0",
        "x **= 3",
        "x.mean()",
        "x.T.cumsum()",
        "ops.exp(x)",
        "ops.where(x, x, wide)",
        "x[0] = wide",
        "x.T.astype('f64')",
    ],
)
def test_an_op_that_converts_its_operands_is_one_step(host, line):
    names = {"x": host.array([[1, 2], [3, 4]]), "wide": host.zeros(2, "int64"), "ops": ops}
    with host.record() as graph:
        exec(line, names)
    assert graph.info.steps == 1


def test_an_array_of_bool_holds_only_zeros_and_ones(host):
    assert ops.fill(2, out=host.zeros(2, bool)).sum().item() == 2
    with refused("array of bool"):
        ops.copy(host.array([2], "uint8"), out=host.zeros(1, bool))


@pytest.mark.parametrize(("name", "words"), [("i8", "'int8' or 'int64'"), ("u8", "'uint8' or 'uint64'")])
def test_a_name_that_numpy_and_kernels_read_differently_is_refused(host, name, words):
    x, builder = host.zeros(2), plait.builder.Builder()
    takers = [x.astype, x.view, lambda dtype: x.sum(dtype=dtype), lambda dtype: builder.binding("x", dtype)]
    takers += [lambda dtype, make=make: make(1, dtype) for make in (host.array, host.zeros, host.empty)]
    for take in takers:
        with refused(words):
            take(name)


def test_rms_norm_has_pytorchs_epsilon(host):
    values = np.array([1e-3, -2e-3], "f4")
    expected = values / np.sqrt(np.mean(values**2) + np.finfo("f4").eps)
    assert_allclose(ops.rms_norm(host.array(values)).numpy(), expected, 1e-5)


def test_zero_is_no_default_in_rope(host):
    x = host.array(np.ones((3, 4), "f4"))
    same(ops.rope(x, rotary_width=0), x.numpy())
    with refused("`base`"):
        ops.rope(x, base=0)


def test_a_nan_wins_as_in_numpy_and_sorts_as_in_pytorch(dev):
    values = np.array([1, np.nan, np.inf, np.nan, -np.inf], "f4")
    x = dev.array(values)
    for name in ("max", "min", "argmax", "argmin"):
        same(getattr(x, name)(), getattr(values, name)())
    same(ops.maximum(x[:, None], x), np.maximum(values[:, None], values))
    same(ops.minimum(x[:, None], x), np.minimum(values[:, None], values))
    same(ops.relu(x), np.maximum(values, 0))
    same(x.astype(bool), values.astype(bool))
    assert ops.topk(x, 5)[1].tolist() == [1, 3, 2, 0, 4]
    assert ops.topk(x, 5, largest=False)[1].tolist() == [4, 0, 2, 1, 3]


def test_a_running_sum_stays_infinite(dev):
    values = np.ones(300, "f4")
    values[3] = np.inf
    same(dev.array(values).cumsum(), values.cumsum())


def test_reducing_nothing_is_as_in_numpy(dev):
    x = dev.zeros((0, 3))
    same(x.sum(0), [0, 0, 0], "float32")
    same(x.mean(0), [np.nan] * 3, "float32")
    same(x.max(1), [], "float32")
    with refused("empty"):
        x.argmax(0)


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_a_broadcast_view_reduces_as_its_copy_would(dev, dtype):
    values = np.random.default_rng(2).integers(-99, 99, (5, 1, 70)).astype(dtype)
    a, x = np.broadcast_to(values, (3, 5, 4, 70)), dev.array(values).broadcast_to((3, 5, 4, 70))
    for axes in (None, (0, 3), (1, 2)):
        same(x.sum(axes), a.sum(axes))
        same(x.min(axes), a.min(axes))
    same(x.T.argmax(), a.T.argmax())
    assert_allclose(x.mean().item(), a.mean(), 1e-5)


def test_64_bit_ops_fuse_with_a_matmul_and_with_a_kernels_own_i64(dev):
    if "int64" not in dev.info.features:
        pytest.skip("the device's kernels have no 64-bit integers")
    triple = dev.kernel("""@group(0) @binding(0) var<storage, read_write> x: array<i64>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 3; }""")
    values = np.arange(-150, 150, dtype="f4").reshape(20, 15)
    x, out = dev.array(values), dev.zeros((20, 20), "int64")
    with dev.record() as graph:
        wide = (x @ x.T).astype("int64") * (2**33 + 1)
        triple.run([wide])
        ops.sub(wide, x[:, 0].astype("int32"), out=out)
        del wide
    graph.replay()
    same(out, (values @ values.T).astype("int64") * (2**33 + 1) * 3 - values[:, 0].astype("int64"))
