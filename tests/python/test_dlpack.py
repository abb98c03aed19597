"""Sharing memory with NumPy, and with a stand-in for a GPU library. test_torch.py has the real one."""

import gc
import sys
import time
import weakref

import numpy as np
import plait
import pytest
from package import KERNELS, refused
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
    cpu.wait()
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


def test_an_import_is_held_until_its_work_ends_and_let_go_once(host):
    flag = np.zeros(1, np.uint32)
    references = sys.getrefcount(flag)
    host.kernel(KERNELS / "endless.wgsl").run([host.from_dlpack(flag)], 1)
    assert sys.getrefcount(flag) == references + 1
    flag[0] = 1
    host.wait()
    assert sys.getrefcount(flag) == references


def test_imports_do_not_pile_up_on_a_device_that_is_never_idle(host):
    gate, first, second = host.kernel(KERNELS / "endless.wgsl"), np.zeros(1, np.uint32), np.zeros(1, np.uint32)
    references = sys.getrefcount(first)
    gate.run([host.from_dlpack(first)], 1)
    gate.run([host.from_dlpack(second)], 1)
    first[0], deadline = 1, time.monotonic() + 30
    while sys.getrefcount(first) > references and time.monotonic() < deadline:
        host.from_dlpack(np.zeros(1))
    held, second[0] = sys.getrefcount(first) - references, 1
    host.wait()
    assert not held


def test_a_chain_through_plait_twice_is_let_go(host):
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
    if dev.info.backend == "webgpu":
        with refused("numpy()", kind=BufferError):
            x.__dlpack__()


def test_on_cuda_the_consumers_stream_awaits_ours():
    python(ROOT / "tests/python/on_fake_cuda.py", env=fake_driver())
