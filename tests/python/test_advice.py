"""Where an error's `Fix:` names a call, making that call gives the result that the user was after."""

import pickle

import numpy as np
import plait
import pytest
from package import KERNELS
from plait import ops

PAIRS = np.array([(1, 2), (3, 4), (5, 6)], [("a", "f4"), ("b", "u4")])


def kernel_of(dev, element, value="x[id.x]"):
    return dev.kernel(f"""
        struct Pair {{ a: f32, b: u32 }}
        @group(0) @binding(0) var<storage> x: array<{element}>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) {{ y[id.x] = {value}; }}
    """)


def through(dev, x, element="f32", value="x[id.x]"):
    """What a kernel reads of the first two elements."""
    y = dev.zeros(2)
    kernel_of(dev, element, value).run([x, y], groups=2)
    return y


def written(dev, y, how="run"):
    getattr(kernel_of(dev, "f32"), how)([[7, 8], y], groups=2)
    return y


def recorded(dev, work):
    with dev.record() as graph:
        result = work()
    graph.replay()
    dev.wait()
    return result


def read(x, **options):
    out = np.zeros(x.shape, x.dtype)
    x.read_into(out, **options)
    return out


def frozen(values):
    array = np.array(values, np.float32)
    array.flags.writeable = False
    return array


def wide(dev):
    return dev.array(np.array([1, 2], np.uint64))


def legacy_export(x):
    return type(x.__dlpack__()).__name__


# Each row has the mistake, words of its advice, the same work with that advice taken, and its result.
# `x` holds 1, 2, 3 and 4 in float32, and `n` in int32.
ADVICE = [
    (lambda dev, x, n: through(dev, x[::2]), "copy()", lambda dev, x, n: through(dev, x[::2].copy()), [1, 3]),
    (
        lambda dev, x, n: through(dev, dev.array(PAIRS)[::2], "Pair", "x[id.x].a"),
        "copy()",
        lambda dev, x, n: through(dev, dev.array(PAIRS)[::2].copy(), "Pair", "x[id.x].a"),
        [1, 5],
    ),
    (lambda dev, x, n: through(dev, n), "astype()", lambda dev, x, n: through(dev, n.astype("f32")), [1, 2]),
    (
        lambda dev, x, n: through(dev, x, "u32", "f32(x[id.x] >> 23)"),
        "view()",
        lambda dev, x, n: through(dev, x.view("u32"), "u32", "f32(x[id.x] >> 23)"),
        [127, 128],
    ),
    (
        lambda dev, x, n: through(dev, x.reshape(4, 1), "vec2f", "x[id.x].y"),
        "reshape()",
        lambda dev, x, n: through(dev, x.reshape(2, 2), "vec2f", "x[id.x].y"),
        [2, 4],
    ),
    (
        lambda dev, x, n: through(dev, dev.array(np.eye(2, 3, dtype="f4")), "vec3f", "x[id.x].y"),
        "Kernel.array()",
        lambda dev, x, n: through(
            dev, kernel_of(dev, "vec3f", "x[id.x].y").array("x", np.eye(2, 3, dtype="f4")), "vec3f", "x[id.x].y"
        ),
        [0, 1],
    ),
    (
        lambda dev, x, n: through(dev, x.numpy().view(np.uint8)),
        "memoryview(array)",
        lambda dev, x, n: through(dev, memoryview(x.numpy().view(np.uint8))),
        [1, 2],
    ),
    (
        lambda dev, x, n: through(dev, np.array([1.0, 2.0])),
        ".astype('float32')",
        lambda dev, x, n: through(dev, np.array([1.0, 2.0]).astype("float32")),
        [1, 2],
    ),
    (
        lambda dev, x, n: written(dev, np.zeros(2, "f4")),
        "Kernel.call()",
        lambda dev, x, n: written(dev, np.zeros(2, "f4"), "call"),
        [7, 8],
    ),
    (
        lambda dev, x, n: written(dev, dev.from_dlpack(frozen([0, 0]))),
        "copy()",
        lambda dev, x, n: written(dev, dev.from_dlpack(frozen([0, 0])).copy()),
        [7, 8],
    ),
    (
        lambda dev, x, n: ops.neg(x[:2], out=dev.from_dlpack(frozen([0, 0]))),
        "copy()",
        lambda dev, x, n: ops.neg(x[:2], out=dev.from_dlpack(frozen([0, 0])).copy()),
        [-1, -2],
    ),
    (
        lambda dev, x, n: dev.kernel(str(KERNELS / "scale.wgsl")),
        "pathlib.Path",
        lambda dev, x, n: list(dev.kernel(KERNELS / "scale.wgsl").bindings),
        ["x", "y", "params"],
    ),
    (lambda dev, x, n: n.astype("u8"), "'uint8'", lambda dev, x, n: n.astype("uint8"), [1, 2, 3, 4]),
    (lambda dev, x, n: x[::2].view("f64"), "copy()", lambda dev, x, n: x[::2].copy().view("f64").shape, [1]),
    (lambda dev, x, n: x[::-1], "ops.gather()", lambda dev, x, n: ops.gather(x, 0, 4 - n), [4, 3, 2, 1]),
    (lambda dev, x, n: x[n[:2]], "ops.gather()", lambda dev, x, n: ops.gather(x, 0, n[:2]), [2, 3]),
    (lambda dev, x, n: x[x > 2], "ops.where()", lambda dev, x, n: ops.where(x > 2, x, 0), [0, 0, 3, 4]),
    (
        lambda dev, x, n: ops.gather(x, 0, n).numpy(),
        'out_of_range="zero"',
        lambda dev, x, n: ops.gather(x, 0, n, out_of_range="zero"),
        [2, 3, 4, 0],
    ),
    (lambda dev, x, n: x + n, "astype()", lambda dev, x, n: x + n.astype("f32"), [2, 4, 6, 8]),
    (
        lambda dev, x, n: n[:2] + wide(dev),
        "the unsigned one, with astype('int64')",
        lambda dev, x, n: n[:2] + wide(dev).astype("int64"),
        [2, 4],
    ),
    (lambda dev, x, n: -x.astype("f64"), "astype('f32')", lambda dev, x, n: -x.astype("f64").astype("f32")[0], -1),
    (lambda dev, x, n: ops.div(n, 2, out=n), "`//`", lambda dev, x, n: n // 2, [0, 1, 1, 2]),
    (
        lambda dev, x, n: ops.div(n, 2, out=n),
        "rounding_mode='trunc'",
        lambda dev, x, n: ops.div(n, 2, rounding_mode="trunc", out=n),
        [0, 1, 1, 2],
    ),
    (lambda dev, x, n: x**-1, "divide", lambda dev, x, n: 1 / x[:2] ** 1, [1, 0.5]),
    (lambda dev, x, n: x**1.5, "ops.exp()", lambda dev, x, n: ops.exp(1.5 * ops.log(x[::3])), [1, 8]),
    (lambda dev, x, n: ~n, "compare", lambda dev, x, n: ~(n > 2), [True, True, False, False]),
    (lambda dev, x, n: ops.fill(n[0], out=n[2:]), "copy()", lambda dev, x, n: ops.copy(n[0], out=n[2:]), [1, 1]),
    (lambda dev, x, n: x + x.numpy(), "Device.array()", lambda dev, x, n: x + dev.array(x.numpy()), [2, 4, 6, 8]),
    (
        lambda dev, x, n: x + plait.open("cpu").zeros(4),
        "Device.array()",
        lambda dev, x, n: x + dev.array(plait.open("cpu").zeros(4)),
        [1, 2, 3, 4],
    ),
    (
        lambda dev, x, n: x.on(plait.open("cpu")),
        "array()",
        lambda dev, x, n: plait.open("cpu").array(x),
        [1, 2, 3, 4],
    ),
    (lambda dev, x, n: pickle.dumps(x), "numpy()", lambda dev, x, n: pickle.loads(pickle.dumps(x.numpy()))[3], 4),
    (lambda dev, x, n: np.asarray(x, copy=False), "from_dlpack()", lambda dev, x, n: np.from_dlpack(x), [1, 2, 3, 4]),
    (lambda dev, x, n: dev.from_dlpack([1, 2]), "Device.array()", lambda dev, x, n: dev.array([1, 2]), [1, 2]),
    (
        lambda dev, x, n: dev.from_dlpack(x.numpy()[::-1]),
        "contiguous",
        lambda dev, x, n: dev.from_dlpack(np.ascontiguousarray(x.numpy()[::-1])),
        [4, 3, 2, 1],
    ),
    (
        lambda dev, x, n: np.from_dlpack(dev.array(PAIRS)),
        "view()",
        lambda dev, x, n: np.from_dlpack(dev.array(PAIRS).view("u32"))[1::2],
        [2, 4, 6],
    ),
    (
        lambda dev, x, n: legacy_export(dev.from_dlpack(frozen([1]))),
        "copy()",
        lambda dev, x, n: legacy_export(dev.from_dlpack(frozen([1])).copy()),
        "PyCapsule",
    ),
    (
        lambda dev, x, n: recorded(dev, lambda: read(x[::2], wait=False)),
        "leave out `wait=False`",
        lambda dev, x, n: recorded(dev, lambda: read(x[::2])),
        [1, 3],
    ),
    (
        lambda dev, x, n: recorded(dev, lambda: through(dev, [x[0], x[1]])),
        "numpy()",
        lambda dev, x, n: recorded(dev, lambda: through(dev, [x[0].numpy(), x[1].numpy()])),
        [1, 2],
    ),
]


@pytest.mark.parametrize(("mistake", "advice", "followed", "result"), ADVICE)
def test_advice_that_is_followed_gives_the_result(host, mistake, advice, followed, result):
    def arguments():
        return host, host.array([1.0, 2.0, 3.0, 4.0]), host.array([1, 2, 3, 4])

    with pytest.raises(plait.Error) as refusal:
        mistake(*arguments())
    assert advice in str(refusal.value).rpartition("Fix: ")[2]
    assert np.asarray(followed(*arguments())).tolist() == pytest.approx(result)


def stored(b, y, dtype="f32", *declaration, **options):
    """Passes a 1 to `y` through another binding."""
    other = b.binding("other", dtype, *declaration, **options)
    other[0] = 1
    y[0] = other[0].astype("f32")


def after_a_one(y, leave):
    y[0] = 1
    leave()


# As above, for the body of a kernel that should store 1 in `y[0]`.
BUILDER_ADVICE = [
    (lambda b, y: y.at(0).store(b.id() + 1), "astype()", lambda b, y: y.at(0).store((b.id() + 1).astype("f32"))),
    (
        lambda b, y: y.at(0).store(b.op("exp", b.id())),
        "astype()",
        lambda b, y: y.at(0).store(b.op("exp", b.id().astype("f32"))),
    ),
    (lambda b, y: y.store(1), "at()", lambda b, y: y.at(0).store(1)),
    (lambda b, y: after_a_one(y, b.break_), "return_()", lambda b, y: after_a_one(y, b.return_)),
    (stored, 'access="read_write"', lambda b, y: stored(b, y, "f32", "read_write")),
    (lambda b, y: stored(b, y, "bool", "read_write"), '"u32"', lambda b, y: stored(b, y, "u32", "read_write")),
    (
        lambda b, y: stored(b, y, "u32", atomic=True),
        '"read_write"',
        lambda b, y: stored(b, y, "u32", "read_write", atomic=True),
    ),
]


@pytest.mark.parametrize(("mistake", "advice", "followed"), BUILDER_ADVICE)
def test_the_builder_advises_in_pythons_names(host, mistake, advice, followed):
    def run(body):
        builder, y = plait.builder.Builder(workgroup_size=1), host.zeros(1)
        body(builder, builder.binding("y", "f32", "read_write"))
        kernel = host.kernel(builder)
        kernel.run({name: y if name == "y" else host.zeros(4, "uint8") for name in kernel.bindings}, groups=1)
        return y.item()

    with pytest.raises(plait.Error) as refusal:
        run(mistake)
    fix = str(refusal.value).rpartition("Fix: ")[2]
    assert advice in fix
    assert "plait_" not in fix.lower()
    assert run(followed) == 1
