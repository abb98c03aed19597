"""Sharing memory with NumPy, and with a stand-in for a GPU library. test_torch.py has the real one."""

import ctypes
import gc
import sys
import threading
import time
import weakref

import numpy as np
import plait
import pytest
from package import KERNELS, gate_on, refused
from program import ROOT, fake_driver, python

NUMPY_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class Legacy:
    """A producer and a consumer from before DLPack 1."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def test_a_kernel_writes_straight_into_a_numpy_array(open_device):
    cpu, y = open_device("cpu"), np.zeros(6, np.float32)
    cpu.kernel(KERNELS / "scale.wgsl").run([[1, 2, 3], cpu.from_dlpack(y[1:4]), 2])
    assert y.tolist() == [0, 2, 4, 6, 0, 0]


@pytest.mark.parametrize("wrap", [lambda array: array, Legacy])
@pytest.mark.parametrize("dtype", "?bBiIqQefd")
def test_views_of_every_type_are_shared_both_ways(host, wrap, dtype):
    whole = (np.arange(24) % 5).astype(dtype).reshape(2, 3, 4)
    for view in (whole, whole.T, whole[1, ::2, 1:], whole[1, 1, 1, ...], whole[:, :0], whole[:1][::-1]):
        shared = host.from_dlpack(wrap(view))
        back = np.from_dlpack(wrap(shared))
        assert shared.dtype == back.dtype == view.dtype
        assert shared.tolist() == back.tolist() == view.tolist()
        assert not view.size or shared.address == back.ctypes.data == view.ctypes.data


def test_two_imports_of_one_memory_keep_their_order_in_a_recording(open_device):
    cpu, values = open_device("cpu"), np.arange(5, dtype=np.float32)
    early, late = cpu.from_dlpack(values[:-1]), cpu.from_dlpack(values[1:])
    with cpu.record(once=True):
        plait.ops.add(early, 10, out=late)
        early += 1
    assert values.tolist() == [1, 11, 12, 13, 13]


def test_an_export_follows_the_queued_work(open_device):
    x = open_device("cpu").zeros(1 << 20)
    for _ in range(20):
        x += 1
    assert np.from_dlpack(x)[-1] == 20


def leave_running_on_an_import(host, flag):
    """The kernel runs until the flag is set."""
    with refused("still running", kind=TimeoutError):
        host.kernel(KERNELS / "gated.wgsl").call([host.from_dlpack(flag), np.zeros(1, "u4")], 1, timeout=0)
    gc.collect()


def test_an_import_is_held_until_its_work_ends_and_released_once(host):
    flag = np.zeros(1, np.uint32)
    references = sys.getrefcount(flag)
    leave_running_on_an_import(host, flag)
    assert sys.getrefcount(flag) == references + 1
    flag[0] = 1
    host.wait()
    assert sys.getrefcount(flag) == references


def test_imports_do_not_pile_up_on_a_device_that_is_never_idle(host):
    first, second = np.zeros(1, np.uint32), np.zeros(1, np.uint32)
    references = sys.getrefcount(first)
    leave_running_on_an_import(host, first)
    leave_running_on_an_import(host, second)
    first[0], deadline = 1, time.monotonic() + 30
    while sys.getrefcount(first) > references and time.monotonic() < deadline:
        host.from_dlpack(np.zeros(1))
    held, second[0] = sys.getrefcount(first) - references, 1
    host.wait()
    assert not held


@pytest.mark.parametrize("is_import", [True, False])
@pytest.mark.parametrize("call", ["op", "run", "start", "replay", "write", "read_into"])
def test_numpy_and_plait_take_turns_on_shared_memory_with_no_wait(host, call, is_import):
    ours = host.from_dlpack(theirs := np.ones(4, "f4")) if is_import else host.array([1.0] * 4)
    theirs = theirs if is_import else np.from_dlpack(ours)
    if not theirs.flags.writeable:  # as an old NumPy's imports are
        theirs = np.ctypeslib.as_array((ctypes.c_float * 4).from_address(ours.address))
    scale, out, seen = host.kernel(KERNELS / "scale.wgsl"), host.zeros(4), np.zeros(4, "f4")
    with host.record() as graph:
        scale.run([ours, out, 1])
    calls = {
        "op": lambda: plait.ops.copy(ours, out=out),
        "run": lambda: scale.run([ours, out, 1]),
        "start": lambda: scale.start([ours, seen, 1]),
        "replay": graph.replay,
        "write": lambda: out.write(ours),
        "read_into": lambda: ours.read_into(seen, wait=False),
    }
    gate, flag = gate_on(host)
    host.kernel(KERNELS / "endless.wgsl").run([gate], 1)
    threading.Timer(0.05, setattr, [flag, "value", 1]).start()
    result = calls[call]()
    theirs[:] = 5
    (result if call == "start" else host).wait()
    assert (out.numpy() + seen).tolist() == [1] * 4
    ours += 1
    assert theirs.tolist() == [6] * 4


def test_a_call_waits_only_while_its_own_arrays_are_shared(host):
    shared, once_shared, (gate, flag) = host.from_dlpack(np.ones(4, "f4")), host.zeros(4), gate_on(host)
    shared += 1
    np.from_dlpack(once_shared)
    host.kernel(KERNELS / "endless.wgsl").run([gate], 1)
    once_shared += 1
    with refused("still running", kind=TimeoutError):
        host.wait(0)
    flag.value = 1
    assert once_shared.tolist() == [1] * 4


def test_an_export_that_replays_would_not_follow_is_refused(host):
    x, weights = host.array([1.0, 2.0]), host.array([3.0, 4.0])

    def export_then_write():
        with host.record():
            np.from_dlpack(x)
            plait.ops.neg(x, out=x)

    with refused("was lent"):
        export_then_write()
    with host.record() as graph:
        y = x * weights
        assert np.from_dlpack(weights).tolist() == [3, 4]
        with refused("have not run"):
            np.from_dlpack(y)
    view = np.from_dlpack(y)
    assert view.tolist() == [0, 0]
    graph.replay()
    assert view.tolist() == [3, 8]


def test_a_chain_through_plait_twice_is_released(host):
    values = np.ones(4, np.float32)
    alive, twice = weakref.ref(values), host.from_dlpack(host.from_dlpack(values))
    del values
    assert alive() is not None
    del twice
    assert alive() is None


def test_a_capsule_that_nobody_consumes_frees_its_array(host):
    gc.collect()
    before = host.stats()["buffers"]
    capsules = [host.zeros(4).__dlpack__(max_version=version) for version in (None, (1, 0))]
    assert host.stats()["buffers"] == before + 2
    capsules.clear()
    assert host.stats()["buffers"] == before


@pytest.mark.skipif(not NUMPY_HAS_VERSIONS, reason="this NumPy shares nothing that is read-only")
def test_read_only_memory_is_never_written(host):
    frozen = host.from_dlpack(np.frombuffer(bytes(16), np.float32))
    assert (frozen + 1).tolist() == [1] * 4
    assert not np.from_dlpack(frozen).flags.writeable
    scale = host.kernel(KERNELS / "scale.wgsl")
    for write in (
        lambda: frozen[1:].write([1, 2, 3]),
        lambda: frozen.__setitem__(..., 0),
        lambda: plait.ops.relu(frozen, out=frozen),
        lambda: scale.run({"x": frozen, "y": frozen, "params": {"gain": 1}}),
    ):
        with refused("read-only"):
            write()
    with refused("read-only", kind=BufferError):
        frozen.__dlpack__()


def test_memory_that_is_not_aligned_is_copied_and_not_computed_on(host):
    memory = np.zeros(9, np.uint8)[1:].view(np.float32)
    memory[...] = 1.5
    odd = host.from_dlpack(memory)
    with refused("multiple of 4"):
        odd + 1
    assert (odd.copy() + 1).tolist() == [2.5, 2.5]


def test_what_cannot_be_shared_is_refused_and_not_held(host):
    for values, words in [(np.ones(4, "f4")[::-1], "negative"), (np.ones(4, "i2"), "no type")]:
        references = sys.getrefcount(values)
        with refused(words, kind=BufferError):
            host.from_dlpack(values)
        gc.collect()
        assert sys.getrefcount(values) == references
    with refused("Device.array()"):
        host.from_dlpack([1, 2])
    with refused("stream"):
        host.zeros(1).__dlpack__(stream=1)


@pytest.mark.skipif(not NUMPY_HAS_VERSIONS, reason="this NumPy cannot ask for a copy")
def test_a_gpu_gives_the_host_a_copy_only_where_one_is_allowed(dev):
    x = dev.array([[1, 2], [3, 4]]).T
    np.from_dlpack(x, device="cpu", copy=True)[...] = 0
    assert np.from_dlpack(x, device="cpu").tolist() == [[1, 3], [2, 4]]
    if dev.name not in ("cpu", "reference"):
        with refused("numpy()", kind=BufferError):
            np.from_dlpack(x, device="cpu", copy=False)
        with refused("Device.array()", kind=BufferError):
            dev.from_dlpack(np.ones(1))
    if dev.info.backend in ("vulkan", "webgpu"):
        with refused("numpy()", kind=BufferError):
            x.__dlpack__()


def test_on_cuda_the_consumers_stream_awaits_ours():
    python(ROOT / "tests/python/on_fake_cuda.py", env=fake_driver())
