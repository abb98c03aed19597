"""Compiling kernels, and each way of binding and running them."""

import ctypes
import struct

import numpy as np
import plait
import pytest
from numpy.testing import assert_array_equal
from package import KERNELS, refused

SCALE, LAYOUTS = KERNELS / "scale.wgsl", KERNELS / "layouts.wgsl"
PARAMS = {
    "count": -3,
    "shift": (1, 2.5, 3),
    "inner": {"turn": [[1, 2, 3], [4, 5, 6]], "flag": 2**32 - 1},
    "pairs": [(1, 2, 3, 4), (5, 6, 7, 8)],
}


def test_a_kernel_runs_on_arrays_and_a_dict(dev):
    x, y = dev.array(np.arange(8, dtype=np.float32)), dev.zeros(8, np.float32)
    scale = dev.kernel(SCALE.read_text(), entry=None, overrides={"bias": 1})
    launches = dev.stats()["launches"]
    scale.run({"x": x, "y": y, "params": {"gain": 2.0}}, groups=1)
    assert y.tolist() == [1, 3, 5, 7, 0, 0, 0, 0]
    scale.run({"x": x[1:], "y": y[5:], "params": {"gain": -1}})
    assert y.tolist() == [1, 3, 5, 7, 0, 0, -1, -2]
    assert dev.stats()["launches"] == launches + 2
    assert set(scale.stats()) == {"bind_group_hits", "bind_group_misses"}


def test_bindings_go_by_position_or_location_and_come_from_the_host(host):
    scale, y = host.kernel(SCALE), host.zeros(2)
    for gain, x in enumerate([[1, 2], np.array([1, 9, 2], ">f4")[::2], np.array([1, 2], "f4").tobytes()], 1):
        scale.run([x, y, gain])
        assert y.tolist() == [gain, 2 * gain]
        scale.run({(0, 0): x, (0, 1): y, "params": {"gain": np.float64(-gain)}}, [1, 1])
        assert y.tolist() == [-gain, -2 * gain]


def test_groups_may_come_from_an_array(host):
    y = host.zeros(12)
    host.kernel(SCALE).run([[1] * 12, y, 1], host.array([9, 2, 1, 1], "u32")[1:])
    assert y.tolist() == [1] * 8 + [0] * 4


def test_a_kernel_may_have_many_bindings(host):
    declared = "".join(f"@group(0) @binding({i + 1}) var<uniform> v{i}: array<vec4u, 4>;" for i in range(40))
    body = "+".join(f"v{i}[3].w" for i in range(40))
    source = f"{declared} @group(0) @binding(0) var<storage, read_write> y: array<u32>;"
    kernel, y = (
        host.kernel(f"{source} @compute @workgroup_size(1) fn main() {{ y[0] = {body}; }}"),
        host.zeros(1, "u32"),
    )
    kernel.run({"y": y} | {f"v{i}": [(0, 0, 0, i)] * 4 for i in range(40)})
    assert y.item() == sum(range(40))


def test_a_struct_is_filled_from_a_dict_or_a_record(host):
    echo = host.kernel(LAYOUTS, "echo")
    record = echo.array("params", PARAMS).numpy()
    for params in (PARAMS, {**PARAMS, "shift": np.array([1, 2.5, 3], "f4")}, record):
        seen = host.zeros((), echo.dtype("seen"))
        echo.run({"params": params, "seen": seen})
        got = seen.numpy()
        assert (got["count"], got["shift"].tolist(), got["inner"]["flag"]) == (-3, [1, 2.5, 3], 2**32 - 1)
        assert got["inner"]["turn"][:, :3].tolist() == PARAMS["inner"]["turn"]
        assert got["pairs"].ravel().tolist() == list(range(1, 9))


def test_records_are_matched_by_name_and_written_back(host):
    age = host.kernel(LAYOUTS, "age")
    particles = np.zeros(3, [("age", "u4"), ("note", "u1"), ("position", "f4", 3), ("mass", "f4")])
    particles["note"], particles["position"], particles["mass"] = 9, (1, 2, 3), (1, 2, 3)
    resident = age.array("particles", particles)
    with refused("stride of 32", "Kernel.array()"):
        age.run({"particles": host.array(particles)})
    age.run({"particles": resident})
    age.call({"particles": particles})
    for got in (particles, resident.numpy()):
        assert_array_equal(got["position"], np.outer((1, 2, 3), (1, 2, 3)))
        assert got["age"].tolist() == [1] * 3
    assert particles["note"].tolist() == [9] * 3
    listed = age.array("particles", [{"mass": mass, "position": (0, 0, 1), "age": 4} for mass in (5, 6)])
    assert listed.numpy()["mass"].tolist() == [5, 6]


def test_rows_of_three_are_padded_on_the_host_and_refused_on_the_device(host):
    swirl, points = host.kernel(LAYOUTS, "swirl"), np.arange(12, dtype=np.float32).reshape(4, 3)
    for unpadded in (host.array(points), host.array(points).reshape(-1)):
        with refused("stride of 16"):
            swirl.run({"points": unpadded, "small": 1})
    with refused("elements of stride 16"):
        swirl.call({"points": points.reshape(-1), "small": 1})
    padded, expected = swirl.array("points", points), points[:, [1, 2, 0]] / 2
    swirl.run({"points": padded, "small": 0.5})
    swirl.call({"points": points, "small": 0.5})
    assert_array_equal(points, expected)
    assert_array_equal(padded[:, :3].numpy(), expected)


def test_values_in_the_kernels_own_padded_layout_are_taken(host):
    negate = host.kernel("""
        struct Frame { axes: mat3x3f, origin: vec3f, mass: f32 }
        @group(0) @binding(0) var<storage, read_write> frames: array<Frame>;
        @compute @workgroup_size(1)
        fn main(@builtin(global_invocation_id) id: vec3u) { frames[id.x].axes *= -1f; }
    """)
    frames = np.zeros(4, negate.dtype("frames"))
    frames["axes"] = [1, 2, 3, 9]
    negate.call([frames[::2]])
    assert frames["axes"][:, 0].tolist() == [[-1, -2, -3, 9], [1, 2, 3, 9]] * 2
    assert_array_equal(negate.array("frames", frames).numpy()["axes"][..., :3], frames["axes"][..., :3])
    with refused("'frames.origin' is vec3<f32>", "shape (4,)"):
        negate.array("frames", {"axes": frames["axes"], "origin": np.zeros((4, 4), "f4"), "mass": frames["mass"]})
    swirl = host.kernel(LAYOUTS, "swirl")
    assert swirl.array("points", swirl.array("points", [(1, 2, 3)]).numpy()).tolist() == [[1, 2, 3, 0]]


def test_a_struct_may_end_in_an_array_of_any_length(host):
    count = host.kernel(LAYOUTS, "count")
    for length in (0, 5):
        listed = count.array("list", {"total": 10, "items": [(1, 2)] * length})
        count.run({"list": listed}, 1)
        assert listed.numpy()["total"] == 10 + length


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"count": 2**31}, "params.count is 2147483648"),
        ({"count": 1.5}, "int32 cannot hold"),
        ({"count": "3"}, "int32 cannot hold"),
        ({"shift": (1, 2)}, "shape (2,)"),
        ({"shift": (1, 2, 1e39)}, "float32 cannot hold"),
        ({"shift": np.ones(3)}, "astype"),
        ({"inner": {"flag": -1, "turn": [[0] * 3] * 2}}, "params.inner.flag"),
        ({"inner": {"flag": 1, "trun": 0}}, "lacks 'turn' and has an unknown member 'trun'"),
        ({"inner": 4}, "is a struct Inner"),
    ],
)
def test_a_bad_member_is_named(host, change, words):
    echo = host.kernel(LAYOUTS, "echo")
    with refused(words):
        echo.run({"params": PARAMS | change, "seen": host.zeros((), echo.dtype("seen"))})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("{'x': x, 'y': x}", "'params' is missing"),
        ("{'z': x}", "'x', 'y', 'params'"),
        ("{'x': x, (0, 0): x}", "twice"),
        ("[x, x]", "declares 3"),
        ("[dev.zeros(4, 'f64'), x, 1]", "float64"),
        ("[np.ones(4), x, 1]", "float64"),
        ("[x[::2], x, 1]", "copy()"),
        ("[x, np.ones(4, 'f4'), 1]", "Kernel.call()"),
        ("[x, x, 1], -1", "no count"),
        ("[x, x, 1], (1, 1, 1, 1)", "1 to 3"),
        ("[x, x, 1], x", "3 uint32"),
    ],
)
def test_a_bad_run_says_how_to_fix_it(host, call, words):
    with refused(words):
        eval(f"scale.run({call})", {"scale": host.kernel(SCALE), "x": host.zeros(4), "dev": host, "np": np})


def test_another_devices_array_is_refused(host):
    with refused("'x': the array is another device's", "Device.array()", kind=plait.HandleError):
        host.kernel(SCALE).run([plait.open("cpu").zeros(4), host.zeros(4), 1])


def test_a_ticket_writes_its_outputs_when_it_is_waited_for(dev):
    scale, y, strided = dev.kernel(SCALE, overrides={"bias": 1}), np.zeros(2, "f4"), np.zeros(4, "f4")
    tickets = [scale.start([[1, 2], out, 3]) for out in (y, strided[::2])]
    scale.start([[1, 2], np.zeros(2, "f4"), 3])  # and dropped
    dev.wait()
    assert not y.any()
    tickets[0].wait()
    while not tickets[1].done():
        pass
    assert (y.tolist(), strided.tolist()) == ([4, 7], [4, 0, 7, 0])


def test_a_bad_job_spoils_no_other_of_its_batch(host):
    scale, outs = host.kernel(SCALE), np.zeros((4, 2), "f4")
    jobs = [[[1, 2], outs[0], 1], [[1, 2], outs[1], "one"], {"y": outs[2]}, [[1, 2], outs[3], 4]]
    failures = host.batch([(scale, bindings) for bindings in jobs])
    assert [type(failure) for failure in failures] == [type(None), *[plait.ArgumentError] * 2, type(None)]
    assert "'x' is missing" in str(failures[2])
    assert outs.tolist() == [[1, 2], [0, 0], [0, 0], [4, 8]]
    assert host.batch([]) == []
    failures = host.batch([(scale, jobs[0], -1), scale, (scale, None), (scale, [[5, 6], outs[1], 1], 1)])
    assert [type(failure) for failure in failures] == [*[plait.ArgumentError] * 3, type(None)]
    assert outs[1].tolist() == [5, 6]


def test_a_queue_that_is_never_waited_for_takes_any_count_of_calls(dev):
    scale, x = dev.kernel(SCALE, overrides={"bias": 1}), dev.zeros(1)
    for _ in range(1500):
        scale.run({"x": x, "y": x, "params": {"gain": 1}})
    assert x.item() == 1500


def test_events_order_queues_and_time_them(dev):
    other, x = dev.queue(), dev.array([1.0, 2.0])
    start = dev.event()
    x.on(other).write([3, 4])
    dev.follow(other.event())
    y = dev.zeros(2)
    dev.kernel(SCALE, overrides={"bias": 1}).run([x, y, 2])
    end = dev.event()
    end.wait(60)
    assert y.tolist() == [7, 9]
    assert (x.on(other).copy().device, x.copy().device) == (other, dev)
    if "timing" in dev.info.features:
        assert end.seconds_since(start) > 0 == start.seconds_since(end)


def test_a_callback_is_told_where_its_arrays_lie(host):
    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64 * 4), ctypes.c_size_t)
    def fill(_, memory, user):
        base, offset, size, _ = memory[1]
        ctypes.memset(base + offset, user, size)

    x = host.zeros(4, "uint8")
    host.callback(ctypes.cast(fill, ctypes.c_void_p).value, 7, reads=[x[:1]], writes=[x[1:3]])
    assert x.tolist() == [0, 7, 7, 0]


def test_a_step_works_in_host_memory_on_any_device_and_may_fail(dev):
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64 * 4), ctypes.c_size_t)
    def fill(_, memory, user):
        base, offset, size, _ = memory[0]
        ctypes.memset(base + offset, user, size)
        return 0 if user else library.plait_fail(1, b"nothing to fill with. Fix: give a byte.")

    library, address = ctypes.CDLL(plait._core.__file__), ctypes.cast(fill, ctypes.c_void_p).value
    x = dev.zeros(4, "uint8")
    dev.step("fill", address, 7, writes=[x[1:3]])
    assert x.tolist() == [0, 7, 7, 0]
    with refused("nothing to fill with"):
        dev.step("fill", address, writes=[x])


def test_cuda_c_runs_on_cuda_alone(dev):
    source = plait.Cuda((KERNELS / "add.cu").read_text(), {"x": "read_write", "amount": "f32", "count": np.uint32}, 32)
    if dev.info.backend != "cuda":
        with refused("cuda", kind=plait.UnsupportedError):
            dev.kernel(source, "add")
        return
    x = dev.zeros(3)
    dev.kernel(source, "add").run({"x": x, "amount": 1.5, "count": 2}, 1)
    assert x.tolist() == [1.5, 1.5, 0]


def test_a_source_tells_what_it_declares():
    info = plait.check(LAYOUTS)
    assert info.entries["age"].workgroup_size == (4, 1, 1)
    particles = info.bindings["particles"]
    assert (particles.binding, particles.access, particles.type.stride) == (2, "read_write", 32)
    assert [(each.name, each.offset) for each in particles.type.element.members][1:] == [("position", 16), ("age", 28)]
    assert plait.check(SCALE, {"bias": 2}).overrides == {"bias": plait.Override("bias", "f32", None, False, 2)}
    assert "__global__" in plait.emit(SCALE, "cuda")
    assert plait.emit(SCALE, "spirv").startswith(bytes.fromhex("03022307"))


def test_structs_that_double_at_each_level_are_described_at_once():
    levels = "".join(f"struct S{i + 1} {{ a: S{i}, b: S{i} }}" for i in range(28))
    source = f"struct S0 {{ a: u32 }} {levels} @group(0) @binding(0) var<storage> x: S28;"
    assert plait.check(source).bindings["x"].type.size == 4 << 28


def test_an_error_in_a_source_has_a_kind_and_a_position(host):
    with refused("bad.wgsl:2:", kind=plait.KernelSyntaxError):
        host.kernel("\nfn (", name="bad.wgsl")
    with refused("nothing", kind=plait.ValidationError) as caught:
        host.kernel("const a = nothing;\nconst b = nowhere;")
    assert [(each.line, each.column) for each in caught.value.diagnostics] == [(1, 11), (2, 11)]


def test_a_non_uniform_barrier_warns_unless_it_is_strict(host):
    source = "@compute @workgroup_size(2) fn f(@builtin(local_invocation_index) i: u32) {if i == 0 {storageBarrier();}}"
    with pytest.warns(plait.KernelWarning, match="uniform") as caught:
        host.kernel(source)
    assert caught[0].filename == __file__
    with refused("uniform", kind=plait.ValidationError):
        host.kernel(source, strict=True)


def test_a_tensor_map_has_the_layout_of_the_c_struct_and_refuses_numbers_that_do_not_fit():
    made = plait.tensor_map(1, 7, [64, 32], [256], [8, 4], swizzle=3, corners=([-1], [2]))
    fields = (256, 0, 0, 0, 64, 32, 0, 0, 0, 8, 4, 0, 0, 0, 1, 1, 1, 1, 1, 2, 1, 7, 3, True, -1, 0, 0, 2, 0, 0)
    assert made == struct.pack("4Q5I5H5B4B?6i32x", *fields)
    for sizes, strides, box in [
        ([1] * 6, [], [1]),
        ([1], [], [2**16]),
        ([-1], [], [1]),
        ([1], [-8], [1]),
        ([0.5], [], [1]),
    ]:
        with refused("tensor_map", "at most 5 axes"):
            plait.tensor_map(0, 7, sizes, strides, box)
