"""Every built-in function at its edge values, on every device, against NumPy.

A table's rows are WGSL expressions of the vec4 values x, y and z, and make one kernel."""

import itertools
import re
from typing import Callable, NamedTuple

import numpy as np
import pytest
from program import BUILD, ROOT, devices
from shaders.data import FORMATS
from shaders.library import Device, Kernel, Library

KERNEL = (ROOT / "tests/wgsl/table.wgsl").read_text()
INF, NAN = np.inf, np.nan


class Row(NamedTuple):
    wgsl: str
    expected: Callable  # of as many of x, y and z as it names
    ulps: float = 0
    absolute: float = 0
    within: Callable = lambda x, y, z: True  # where WGSL promises that accuracy; reference is held to it everywhere


@pytest.fixture(scope="module", params=devices())
def device(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLAIT_CACHE_DIR", str(BUILD / "test-cache"))
        return Device(Library(BUILD / "libplait.so"), request.param)


def run(device, rows, given, wanted, arguments, declarations=""):
    """Gives each row's results."""
    stores = "".join(f"put(i, {n}, vec4<R>({row.wgsl}));\n" for n, row in enumerate(rows))
    text = f"enable f16; alias T = {given}; alias R = {wanted}; {declarations}\n{KERNEL.replace('// rows', stores)}"
    kernel = Kernel("table.wgsl", text.encode())
    source, out = device.compile(kernel)
    packed = np.stack(arguments, axis=1)
    zeros = np.zeros((len(rows), *arguments[0].shape), FORMATS[wanted])
    results = device.run(kernel, {source: packed.tobytes(), out: zeros.tobytes()}, (-(-len(packed) // 64), 1, 1), 60)
    return np.frombuffer(results[out], zeros.dtype).reshape(zeros.shape)


def every_triple(edges, scalar):
    triples = np.array(list(itertools.product(edges, repeat=3)), FORMATS[scalar])
    return list(np.resize(triples, (len(triples) // 256 * 256 + 256, 3)).T.reshape(3, -1, 4))


def some_vectors(edges, scalar):
    return list(np.random.default_rng(1).choice(np.array(edges, FORMATS[scalar]), (3, 1024, 4)))


def is_plain(values):
    """Far enough from overflow and from subnormal numbers that WebGPU must compute with it."""
    if values.dtype.kind != "f":
        return np.ones(values.shape, bool)
    limits, size = np.finfo(values.dtype), np.abs(values)
    return (size == 0) | ((size >= limits.tiny * 4) & (size <= limits.max / 4))


def check(device, rows, given, wanted, arguments):
    failures = []
    wide = [each.astype(object if given[0] in "iu" else np.longdouble) for each in arguments]
    for row, got in zip(rows, run(device, rows, given, wanted, arguments)):
        count = row.expected.nin if isinstance(row.expected, np.ufunc) else row.expected.__code__.co_argcount
        with np.errstate(all="ignore"):
            exact = np.asarray(row.expected(*wide[:count]))
            exact = np.broadcast_to(exact.reshape(len(got), -1), got.shape)
            if wanted[0] == "f":
                expected = exact.astype(np.longdouble).astype(got.dtype)
                ulps = min(row.ulps, 1) if wanted == "f16" else row.ulps  # it is computed in f32 and rounded
                room = ulps * np.abs(np.spacing(np.minimum(np.abs(expected), np.finfo(got.dtype).max / 2))) * 2
                right = np.abs(got.astype(np.longdouble) - expected) <= room + row.absolute
                right |= (got == expected) | (np.isnan(got) & np.isnan(expected))
            else:
                expected = (exact.astype(object) % 2**64).astype(np.uint64).astype(got.dtype)
                right = got == expected
            plain = np.logical_and.reduce([is_plain(each) for each in arguments[:count]])
            if device.name != "reference":
                right |= np.isfinite(expected) & ~np.broadcast_to(row.within(*wide), got.shape)
            if device.name.startswith(("webgpu", "vulkan")):
                right |= ~(plain & is_plain(expected) & row.within(*wide)) | ((exact != 0) & (expected == 0))
        if not right.all():
            at = tuple(np.argwhere(~right)[0])
            shown = [each[at[0]].tolist() for each in arguments[:count]]
            failures.append(f"{row.wgsl} of {shown} gives {got[at]}, not {expected[at]}, in component {at[1]}")
    assert not failures, "\n".join(failures)


def up_to(bound):
    return lambda x, y, z: np.abs(x) <= bound


def moderate(x, y, z):
    return np.logical_and.reduce([(v == 0) | ((np.abs(v) >= 1e-3) & (np.abs(v) <= 100)) for v in (x, y, z)])


def smoothstep(x):
    t = np.fmin(np.fmax((x + 1) / 4, 0), 1)
    return t * t * (3 - 2 * t)


def exponent(x):
    return np.where(np.isfinite(x), np.frexp(x)[1], 0)


FLOATS = [
    Row("abs(x)", np.abs),
    Row("acos(x)", np.arccos, 4, 7e-5),
    Row("acosh(x)", np.arccosh, 8, 1e-6, up_to(1e9)),
    Row("asin(x)", np.arcsin, 4, 7e-5),
    Row("asinh(x)", np.arcsinh, 8, 1e-4, up_to(20)),
    Row("atan(x)", np.arctan, 4096),
    Row("atan2(x, y)", np.arctan2, 4096, 0, lambda x, y, z: moderate(x, y, 0 * x) & (x != 0) & (y != 0)),
    Row("atanh(x)", np.arctanh, 8, 1e-6),
    Row("ceil(x)", np.ceil),
    Row("clamp(x, y, z)", lambda x, y, z: np.fmin(np.fmax(x, y), z)),
    Row("cos(x)", np.cos, 1, 2**-11, up_to(np.pi)),
    Row("cosh(x)", np.cosh, 64, 0, up_to(20)),
    Row("degrees(x)", np.degrees, 2),
    Row("exp(x)", np.exp, 64, 0, up_to(20)),
    Row("exp2(x)", np.exp2, 64, 0, up_to(20)),
    Row("floor(x)", np.floor),
    Row("fma(x, y, z)", lambda x, y, z: x * y + z, 1, 1e-3, moderate),
    Row("fract(x)", lambda x: x - np.floor(x), 1),
    Row("frexp(x).exp", exponent),
    Row("frexp(x).fract", lambda x: np.frexp(x)[0]),
    Row("inverseSqrt(x)", lambda x: 1 / np.sqrt(x), 2),
    Row("ldexp(x, vec4(-3, 0, 1, 14))", lambda x: np.ldexp(x, [-3, 0, 1, 14])),
    Row("log(x)", np.log, 3, 2**-21),
    Row("log2(x)", np.log2, 3, 2**-21),
    Row("max(x, y)", np.fmax),
    Row("min(x, y)", np.fmin),
    Row("modf(x).fract", lambda x: x - np.trunc(x)),
    Row("modf(x).whole", np.trunc),
    Row("pow(abs(x), y)", lambda x, y: np.abs(x) ** y, 128, 0, lambda x, y, z: moderate(x, y, 0 * x) & (x != 0)),
    Row("radians(x)", np.radians, 2),
    Row("round(x)", np.rint),
    Row("saturate(x)", lambda x: np.fmin(np.fmax(x, 0), 1)),
    Row("select(x, y, z > x)", lambda x, y, z: np.where(z > x, y, x)),
    Row("sign(x)", np.sign),
    Row("sin(x)", np.sin, 1, 2**-11, up_to(np.pi)),
    Row("sinh(x)", np.sinh, 64, 1e-6, up_to(20)),
    Row("smoothstep(vec4(-1), vec4(3), x)", smoothstep, 4, 1e-6),
    Row("sqrt(x)", np.sqrt, 3),
    Row("step(x, y)", lambda x, y: x <= y),
    Row("tan(x)", np.tan, 1, 2e-3, up_to(1)),
    Row("tanh(x)", np.tanh, 4, 1e-5),
    Row("trunc(x)", np.trunc),
    Row("x + y", np.add),
    Row("x - y", np.subtract),
    Row("x * y", np.multiply),
    Row("x / y", np.divide, 3),
]


@pytest.mark.parametrize("scalar", ["f32", "f16"])
def test_float_functions_hold_at_their_edges(device, scalar):
    limits = np.finfo(FORMATS[scalar])
    edges = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, -2.5, 1 - limits.epsneg, 1e-3, 3.14, 20, 2.0**limits.nmant + 1]
    edges += [limits.tiny, limits.smallest_subnormal, limits.max, limits.min, INF, -INF, NAN]
    check(device, FLOATS, scalar, scalar, every_triple(edges, scalar))


def dot(x, y):
    return (x * y).sum(axis=1, keepdims=True)


def refract(x, y, z):
    ratio, cosine = z[:, :1], dot(y, x)
    k = 1 - ratio**2 * (1 - cosine**2)
    return np.where(k < 0, 0, ratio * x - (ratio * cosine + np.sqrt(k)) * y)


def columns(*vectors):
    return np.stack(vectors, axis=2).astype(float)


def close(wgsl, expected):
    return Row(wgsl, expected, 4, 1e-4)


VECTORS = [
    Row("vec4(all(x >= y))", lambda x, y: (x >= y).all(axis=1)),
    Row("vec4(any(x == y))", lambda x, y: (x == y).any(axis=1)),
    close("cross(x.xyz, y.xyz).xyzx", lambda x, y: np.cross(x[:, :3], y[:, :3])[:, [0, 1, 2, 0]]),
    close("determinant(mat2x2(x.xy, x.zw))", lambda x: np.linalg.det(columns(x[:, :2], x[:, 2:]))),
    close("determinant(mat3x3(x.xyz, y.xyz, z.xyz))", lambda x, y, z: np.linalg.det(columns(x, y, z)[:, :3])),
    close("determinant(mat4x4(x, y, z, x.wzyx))", lambda x, y, z: np.linalg.det(columns(x, y, z, x[:, ::-1]))),
    close("distance(x, y)", lambda x, y: np.sqrt(dot(x - y, x - y))),
    close("dot(x, y)", dot),
    close("faceForward(x, y, z)", lambda x, y, z: np.where(dot(y, z) < 0, x, -x)),
    close("length(x)", lambda x: np.sqrt(dot(x, x))),
    close("mix(x, y, z)", lambda x, y, z: x * (1 - z) + y * z),
    close("mix(x, y, z.x)", lambda x, y, z: x * (1 - z[:, :1]) + y * z[:, :1]),
    close("normalize(x)", lambda x: x / np.sqrt(dot(x, x))),
    close("reflect(x, y)", lambda x, y: x - 2 * dot(y, x) * y),
    close("refract(x, y, z.x)", refract),
    close("transpose(mat3x4(x, y, z))[2].xyzx", lambda x, y, z: columns(x, y, z, x)[:, 2]),
    close("mat3x4(x, y, z) * x.wzy", lambda x, y, z: columns(x, y, z) @ x[:, :0:-1, None]),
    close("(z * mat2x4(x, y)).xyxy", lambda x, y, z: z[:, None] @ columns(x, y, x, y)),
    close("(mat2x4(x, y) * mat2x2(z.xy, z.zw))[1]", lambda x, y, z: x * z[:, 2:3] + y * z[:, 3:]),
]


@pytest.mark.parametrize("scalar", ["f32", "f16", "f64"])
def test_vector_and_matrix_functions_hold_at_zero_and_at_ties(device, scalar):
    check(device, VECTORS, scalar, scalar, some_vectors([0, 0, -0.0, 1, -1, 0.5, 2, -3], scalar))


def each(function, count):
    """A function of Python's integers, applied to each component."""
    return np.frompyfunc(function, count, 1)


def integer_rows(width, signed):
    ones = 2**width - 1
    least = -(2 ** (width - 1))

    def quotient(x, y):
        return x if y == 0 or (x, y) == (least, -1) else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    def field(y, z):
        offset = min(y % 2**32, width)
        return offset, min(z % 2**32, width - offset)

    def extract(x, y, z):
        offset, count = field(y, z)
        bits = x >> offset & (2**count - 1)
        return bits - 2**count if signed and count and bits >> (count - 1) else bits

    def insert(x, y, z):
        offset, count = field(y, z)
        return x ^ (x ^ ~x << offset) & (2**count - 1) << offset

    def fieldwise(call):
        return f"vec4({', '.join(call.replace('#', letter) for letter in 'xyzw')})"

    return [
        Row("abs(x)", np.abs),
        Row("clamp(x, y, z)", lambda x, y, z: np.minimum(np.maximum(x, y), z)),
        Row("countLeadingZeros(x)", each(lambda x: width - (x & ones).bit_length(), 1)),
        Row("countOneBits(x)", each(lambda x: bin(x & ones).count("1"), 1)),
        Row("countTrailingZeros(x)", each(lambda x: (x & -x).bit_length() - 1 if x else width, 1)),
        Row("dot(x, y)", dot),
        Row(fieldwise("extractBits(x.#, u32(y.#), u32(z.#))"), each(extract, 3)),
        Row("firstLeadingBit(x)", each(lambda x: max(x, ~x).bit_length() - 1, 1)),
        Row("firstTrailingBit(x)", each(lambda x: (x & -x).bit_length() - 1, 1)),
        Row(fieldwise("insertBits(x.#, ~x.#, u32(y.#), u32(z.#))"), each(insert, 3)),
        Row("max(x, y)", np.maximum),
        Row("min(x, y)", np.minimum),
        Row("reverseBits(x)", each(lambda x: int(f"{x & ones:0{width}b}"[::-1], 2), 1)),
        Row("x / y", each(quotient, 2)),
        Row("x % y", each(lambda x, y: y and x - y * quotient(x, y), 2)),
        Row("x << vec4u(y)", lambda x, y: x << y % width),
        Row("x >> vec4u(y)", lambda x, y: x >> y % width),
        *([Row("sign(x)", np.sign)] if signed else []),
    ]


@pytest.mark.parametrize("scalar", ["u32", "i32", "u64", "i64"])
def test_integer_functions_hold_at_their_edges(device, scalar):
    limits = np.iinfo(FORMATS[scalar])
    edges = {0, 1, 2, 7, 31, 32, 33, 63, 64, limits.max // 3, limits.max // 2 + 1, limits.max, limits.min}
    edges |= {-1, -7} if limits.min else set()
    check(device, integer_rows(limits.bits, limits.min < 0), scalar, scalar, every_triple(sorted(edges), scalar))


def pack(fields, form):
    return np.ascontiguousarray(fields).astype(form).view("u4")[:, :1].astype(object)


def unpack(x, form):
    fields = x[:, :1].astype("u4").view(form)
    return np.tile(fields, 4 // fields.shape[1]).astype(float if form == "f2" else object)


def normalised(x, form):
    limits = np.iinfo(form)
    return pack(np.floor(0.5 + limits.max * np.clip(x, -1 if limits.min else 0, 1)), form)


def scaled(form):
    return lambda x: np.maximum(unpack(x, form) / np.iinfo(form).max, -1)


def truncated(x, form):
    """At the largest value of the type that an f32 holds."""
    limits = np.iinfo(form)
    top = int(np.nextafter(np.float32(limits.max), np.float32(0)))
    return each(lambda value: int(min(max(value, limits.min), top)), 1)(x)


def as_half(x):
    return x.astype("f4").astype("f2")


WORDS = [0, 1, 127, 128, 255, 256, 0x7F80FF01, 0x80007FFF, 0x7BFF0400, 0x3C00BC00, 2**31, 2**32 - 129, 2**32 - 1]
NUMBERS = [0, -0.0, 1, -1, 0.5, -0.5, 0.25, 1.5, -2.5, 1 / 256, 1 + 2**-11, 1 + 3 * 2**-11, 65504, 2**-14]
PACKING = {
    "from floats": ("f32", "u32", NUMBERS, [
        Row("pack2x16float(x.xy)", lambda x: pack(as_half(x), "f2")),
        Row("pack2x16snorm(x.xy)", lambda x: normalised(x, "i2")),
        Row("pack2x16unorm(x.xy)", lambda x: normalised(x, "u2")),
        Row("pack4x8snorm(x)", lambda x: normalised(x, "i1")),
        Row("pack4x8unorm(x)", lambda x: normalised(x, "u1")),
        Row("bitcast<vec4u>(quantizeToF16(x))", lambda x: as_half(x).astype("f4").view("u4")),
        Row("bitcast<vec2u>(vec4h(x)).xyxy", lambda x: np.tile(as_half(x).view("u4"), 2)),
    ]),
    "to integers": ("f32", "u32", [*NUMBERS, 2**31, -(2**31), 3e9, -3e9, 2**32, 5e9], [
        Row("x", lambda x: truncated(x, "u4")),
        Row("vec4i(x)", lambda x: truncated(x, "i4")),
    ]),
    "to floats": ("u32", "f32", WORDS, [
        Row("unpack2x16float(x.x).xyxy", lambda x: unpack(x, "f2"), within=lambda x, y, z: x[:, :1] > 2**26),
        Row("unpack2x16snorm(x.x).xyxy", scaled("i2"), 3),
        Row("unpack2x16unorm(x.x).xyxy", scaled("u2"), 3),
        Row("unpack4x8snorm(x.x)", scaled("i1"), 3),
        Row("unpack4x8unorm(x.x)", scaled("u1"), 3),
    ]),
    "bytes": ("u32", "u32", WORDS, [
        Row("dot4I8Packed(x.x, y.x) * vec4(1)", lambda x, y: dot(unpack(x, "i1"), unpack(y, "i1"))),
        Row("dot4U8Packed(x.x, y.x)", lambda x, y: dot(unpack(x, "u1"), unpack(y, "u1"))),
        Row("pack4xI8(vec4i(x))", lambda x: pack(x % 256, "u1")),
        Row("pack4xI8Clamp(vec4i(x))", lambda x: pack(np.clip(x.astype("u4").view("i4"), -128, 127), "i1")),
        Row("pack4xU8(x)", lambda x: pack(x % 256, "u1")),
        Row("pack4xU8Clamp(x)", lambda x: pack(np.minimum(x, 255), "u1")),
        Row("unpack4xI8(x.x)", lambda x: unpack(x, "i1")),
        Row("unpack4xU8(x.x)", lambda x: unpack(x, "u1")),
    ]),
}  # fmt: skip


@pytest.mark.parametrize("table", PACKING)
def test_packing_and_converting_hold_at_their_edges(device, table):
    given, wanted, edges, rows = PACKING[table]
    check(device, rows, given, wanted, some_vectors(edges, given))


def subgroup_rows(size, scalar):
    def over(function):
        return lambda x: np.broadcast_to(function(x.reshape(-1, size, 4)), (len(x) // size, size, 4))

    def reduced(ufunc):
        return over(lambda x: ufunc.reduce(x, axis=1, keepdims=True))

    def inclusive(ufunc):
        return over(lambda x: ufunc.accumulate(x, axis=1))

    def exclusive(ufunc):
        return over(lambda x: np.insert(ufunc.accumulate(x, axis=1), 0, ufunc.identity, axis=1)[:, :-1])

    def reading(lanes):
        return over(lambda x: x[:, lanes])

    lane = np.arange(size)
    bits = [("And", np.bitwise_and), ("Or", np.bitwise_or), ("Xor", np.bitwise_xor)] if scalar[0] != "f" else []
    sums = [("Add", np.add), ("Mul", np.multiply)]
    votes = [Row("subgroupBallot(x.x > 0).x", over(lambda x: ((x[..., :1] > 0) << lane[:, None]).sum(1)[:, None]))]
    return [
        *(
            Row(f"subgroup{name}(x)", reduced(f))
            for name, f in [*sums, *bits, ("Min", np.minimum), ("Max", np.maximum)]
        ),
        *(Row(f"subgroupInclusive{name}(x)", inclusive(f)) for name, f in sums),
        *(Row(f"subgroupExclusive{name}(x)", exclusive(f)) for name, f in sums),
        *(votes if scalar == "u32" and size <= 32 else []),
        Row("vec4(subgroupAll(x.x != 0))", over(lambda x: (x[..., :1] != 0).all(axis=1, keepdims=True))),
        Row("vec4(subgroupAny(x.x == 0))", over(lambda x: (x[..., :1] == 0).any(axis=1, keepdims=True))),
        Row("vec4(subgroupElect())", over(lambda x: lane[:, None] == 0)),
        Row("subgroupBroadcast(x, 3)", reading([3])),
        Row("subgroupBroadcastFirst(x)", reading([0])),
        Row("subgroupShuffle(x, i32(size - 1 - lane))", reading(lane[::-1])),
        Row("select(x, subgroupShuffleUp(x, 2), lane >= 2)", reading(np.where(lane >= 2, lane - 2, lane))),
        Row("select(x, subgroupShuffleDown(x, 1), lane + 1 < size)", reading(np.minimum(lane + 1, size - 1))),
        Row("subgroupShuffleXor(x, size - 1)", reading(lane ^ (size - 1))),
        Row("quadBroadcast(x, 2u)", reading(lane & ~3 | 2)),
        Row("quadSwapX(x)", reading(lane ^ 1)),
        Row("quadSwapY(x)", reading(lane ^ 2)),
        Row("quadSwapDiagonal(x)", reading(lane ^ 3)),
    ]


@pytest.mark.parametrize("scalar", ["u32", "i32", "f16"])
def test_subgroup_functions_take_the_lanes_that_they_name(device, scalar):
    edges = {"u32": [1, 3, 2**31 + 1, 2**32 - 1], "i32": [1, -1, 2**31 - 1, 1 - 2**31], "f16": [1, -1, 1, 0.5]}[scalar]
    arguments = some_vectors([0, *edges * 8], scalar)
    size = int(run(device, [Row("vec4(size)", abs)], scalar, scalar, arguments)[0, 0, 0])
    check(device, subgroup_rows(size, scalar), scalar, scalar, arguments)


# Each gives four words. The u32 x is zero, which no compiler knows.
SPELT_BY_BITS = {
    "bitcast<vec4u>(odd)": [0x7F800000, 0xFF800000, 0x7FC00001, 0xFF800001],
    "bitcast<vec4u>(max(vec4(odd.y), vec4f(x) + 3) + min(vec4(odd.x), vec4f(x) + 1))": [0x40800000] * 4,
    "bitcast<vec4u>(vec4(-odd.x, odd.x * 2, exp(odd.y), f32(odd.z == odd.z)))": [0xFF800000, 0x7F800000, 0, 0],
    "vec4u(vec4f(x) < odd.xyxy)": [1, 0, 1, 0],
    "bitcast<vec4u>(array(odd, vec4f())[x.x])": [0x7F800000, 0xFF800000, 0x7FC00001, 0xFF800001],
    "bitcast<vec4u>(unpack2x16float(0xFC007C00u).xyxy)": [0x7F800000, 0xFF800000] * 2,
    "bitcast<vec2u>(halves).xyxy": [0xFC007C00, 0xFE557C01] * 2,
    "bitcast<vec2u>(array(halves, vec4h())[x.x]).xyxy": [0xFC007C00, 0xFE557C01] * 2,
    "vec4(bitcast<u32>(vec2(halves.z, f16(x.x))))": [0x7C01] * 4,
    "bitcast<vec2u>(stored(halves)).xyxy": [0xFC007C00, 0xFE557C01] * 2,
}


def test_infinities_and_nans_may_be_spelt_by_their_bits(device):
    declarations = """
        const odd = bitcast<vec4f>(vec4(0x7F800000u, 0xFF800000u, 0x7FC00001u, 0xFF800001u));
        const halves = bitcast<vec4h>(vec2(0xFC007C00u, 0xFE557C01u));
        fn stored(given: vec4h) -> vec4h { var kept = vec4h(); kept = given; return kept; }"""
    rows = [Row(wgsl, abs) for wgsl in SPELT_BY_BITS]
    results = run(device, rows, "u32", "u32", [np.zeros((64, 4), np.uint32)] * 3, declarations)
    assert dict(zip(SPELT_BY_BITS, results[:, 0].tolist())) == SPELT_BY_BITS


def test_no_built_in_function_is_left_out():
    """Those that touch memory are in tests/suite, printf is among the runtime's tests, and the certificate has more."""
    table = (ROOT / "src/compiler/wgsl/builtin.c").read_text()
    names = set(re.findall(r'^    (?!DERIVATIVE|TEXTURE)[A-Z]+\("(?!buffer|texture)(\w+)"', table, re.MULTILINE))
    rows = [*FLOATS, *VECTORS, *integer_rows(32, True), *subgroup_rows(4, "u32")]
    rows += [row for *_, packing in PACKING.values() for row in packing]
    cases = [path.read_text() for path in (ROOT / "tests/suite/cases").glob("*.wgsl")]
    others = "tests/suite/matrices.wgsl", "src/conform/matrices.c", "tests/runtime/kernels/talk.wgsl"
    cases += [(ROOT / path).read_text() for path in others]
    assert len(names) > 100
    assert not names - set(re.findall(r"\w+", " ".join([*(row.wgsl for row in rows), *cases])))
