"""Devices, their queues and their events. A `Device` is where arrays, kernels and recordings are made."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias
from weakref import WeakSet

from plait import _core, _debug, _dlpack
from plait._array import Array
from plait._constants import enum
from plait._errors import ArgumentError, Error, choose, expect, nanoseconds
from plait._graph import Graph
from plait._items import BY_NUMBER, Items, bytes_of, dtype_of, host_array, items_of
from plait._kernel import Job, Kernel, run_batch
from plait._numpy import np
from plait._source import Overrides, Source
from plait._views import Shape, lengths_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

Memory: TypeAlias = Literal["device", "host_visible", "pinned", "temporary"]
# For each kind of memory, whether it is a recording's temporary, and its plait_memory.
MEMORIES = {name: (False, kind) for name, kind in enum("MEMORY").items()} | {"temporary": (True, _core.MEMORY_DEVICE)}
FEATURES = enum("FEATURE")


class Limits(NamedTuple):
    """The most that a device allows one buffer or one kernel."""

    max_buffer_bytes: int
    max_workgroup_bytes: int
    """Of all workgroup variables together."""
    max_private_bytes: int
    """Of one invocation's private and function variables together."""
    max_workgroup_size: tuple[int, int, int]
    max_workgroup_invocations: int
    max_bindings: int
    subgroup_size: int
    """0 where the driver may vary it; on webgpu, also until the device is open."""


class DeviceInfo(NamedTuple):
    """What a device is, and what it can do."""

    name: str
    """What `open` takes, such as "cuda:1"."""
    backend: str
    description: str
    version: str
    is_gpu: bool
    """A real GPU, not one in software."""
    features: frozenset[str]
    """Such as "f64" and "subgroups"; plait/device.h lists them."""
    memory_bytes: int
    """0 where the driver does not tell."""
    limits: Limits
    matrix_products: tuple[tuple[str, str, int, int, int], ...]
    """As `subgroup_matrices`, with NumPy's names for the types, such as "float16"."""

    @property
    def subgroup_matrices(self) -> list[tuple[DTypeLike, DTypeLike, int, int, int]]:
        """The products that it takes, the fastest first: (component dtype, result dtype, m, n, k).

        Without ml_dtypes, NumPy has no bfloat16, and the name stands in its place.
        """
        return [(dtype_or_name(a), dtype_or_name(b), m, n, k) for a, b, m, n, k in self.matrix_products]


def dtype_or_name(name: str) -> DTypeLike:
    try:
        return dtype_of(items_of(name))
    except ImportError:
        return name


def info_of(described: tuple[Any, ...]) -> DeviceInfo:
    name, backend, description, version, is_gpu, bits, memory_bytes, limits, listed = described
    features = frozenset(feature for feature, bit in FEATURES.items() if bits & bit)
    products = tuple((BY_NUMBER[a].numpy, BY_NUMBER[b].numpy, m, n, k) for a, b, m, n, k in listed)
    return DeviceInfo(name, backend, description, version, is_gpu, features, memory_bytes, Limits(*limits), products)


def without_gaps(*arrays: Array) -> tuple[Array, ...]:
    if not all(array.contiguous for array in arrays):
        raise ArgumentError("an array for native code is a view with gaps. Fix: give the array that it is a view of.")
    return arrays


def devices() -> list[DeviceInfo]:
    """Lists this machine's devices, the best first, without opening any."""
    return [info_of(described) for described in _core.device_list()[0]]


def missing_backends() -> dict[str, str]:
    """For each back end that has no device here, the reason and its fix."""
    return dict(_core.device_list()[1])


def warn_of_fallback(asked: object, opened: Device) -> None:
    if asked in ("auto", None) and "findings" in opened.info.features and not os.environ.get("PLAIT_DEVICE"):
        why = missing_backends().get("cpu", "Fix: install a C compiler, or name a warm cache in PLAIT_CACHE_DIR.")
        words = f"'auto' found only the interpreter, which is far slower than 'cpu'. {why}"
        warnings.warn(words, RuntimeWarning, stacklevel=3)


def open(name: str = "auto") -> Device:
    """Opens "cuda", "cuda:1", "vulkan", "webgpu", "cpu" or "reference"; "gpu", the best GPU; or "auto", the best."""
    device = _core.device_open(Device, name)._describe()
    _debug.listen(device, _debug.listener_of(device))
    warn_of_fallback(name, device)
    return device


class Device(_core.Queue):
    """A device with a queue, on which work runs in the order given. It closes once nothing refers to it."""

    # Users may add no attributes. One could form a reference cycle through the extension, which the garbage collector
    # cannot see.
    __slots__ = ("__weakref__", "_queues", "info", "name")
    info: DeviceInfo
    name: str
    _queues: WeakSet[Device]

    def _describe(self) -> Self:
        self.info = info_of(_core.device_info(self))
        self.name = self.info.name
        self._queues = WeakSet()
        return self

    @property
    def limits(self) -> Limits:
        """The most that it allows one buffer or one kernel."""
        return self.info.limits

    def __repr__(self) -> str:
        return f"<plait.Device {self.name}: {self.info.description}>"

    # Arrays

    def array(self, data: ArrayLike, dtype: DTypeLike | None = None, *, memory: Memory = "device") -> Array:
        """A copy of the data. By default an array keeps its type, and Python's numbers become float32 or int32."""
        wanted = None if dtype is None else dtype_of(items_of(dtype))
        try:
            given = np.asarray(data, wanted)
        except Error:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            raise ArgumentError(
                f"NumPy makes no array of the data: {str(error).rstrip('.')}. Fix: give numbers that fit the type, in "
                "rows of one length; or share a GPU's memory with from_dlpack()."
            ) from error
        is_builtin = wanted is None and isinstance(data, list | tuple | range | int | float)
        if is_builtin and given.dtype.name in ("float64", "int64"):
            # NumPy turns integers into floats if no one integer type holds them all. Those must be refused.
            is_huge = given.size and abs(given).max() >= 2.0**63
            are_whole = is_huge and all(isinstance(item, int) for item in np.asarray(data, object).flat)
            given = host_array("the data", data, np.dtype("i4" if are_whole else given.dtype.kind + "4"))
        return self._create(given.shape, items_of(given.dtype), bytes_of(given), False, memory)

    def zeros(self, shape: Shape, dtype: DTypeLike = "float32", *, memory: Memory = "device") -> Array:
        """A new array of zeros. `map` needs "host_visible" or "pinned" memory; a "temporary" serves only recordings."""
        return self._create(lengths_of(shape), items_of(dtype), None, False, memory)

    def empty(self, shape: Shape, dtype: DTypeLike = "float32", *, memory: Memory = "device") -> Array:
        """As `zeros`, but its contents are undefined until they are written."""
        return self._create(lengths_of(shape), items_of(dtype), None, True, memory)

    def from_dlpack(self, source: Any) -> Array:
        """Shares the memory of a PyTorch, CuPy or NumPy array, or the like, that lies on this device.

        Work on it is ordered with the source's: on cpu a call on it ends before it returns, and on cuda it is ordered
        with the default stream's. For another stream, open a `queue` on that.
        """
        return _dlpack.adopt(self, source)

    def _create(self, shape: tuple[int, ...], items: Items, data: memoryview | None, empty: bool, memory: str) -> Array:
        if min(shape, default=0) < 0:
            raise ArgumentError(f"the shape {shape} has a negative length. Fix: give lengths from 0 up.")
        size = min(math.prod(shape) * items[1], 2**64 - 1)
        return _core.array_new(self, size, data, empty, *choose("memory", memory, MEMORIES))._dense(shape, items)

    # Work

    def kernel(
        self,
        source: Source,
        entry: str | None = None,
        overrides: Overrides | None = None,
        *,
        name: str | None = None,
        strict: bool = False,
    ) -> Kernel:
        """Compiles WGSL text, a file's path, a `Builder` or a `Cuda`, or finds it in a cache.

        `name` stands for the source in messages. With `strict`, what would be a `KernelWarning` is an error.
        """
        return Kernel(self, source, entry, overrides, name, strict)

    def record(self, *, once: bool = False) -> Graph:
        """For a `with` block. With `once`, its end runs the steps and waits, and nothing is kept for replay."""
        return Graph(self, once)

    def batch(self, jobs: Iterable[Job], timeout: float | None = None) -> list[Error | None]:
        """Runs each (kernel, bindings[, groups]) as `Kernel.call` does, with one wait. Gives each one's failure."""
        expect("`jobs`", jobs, Iterable, "a list of (kernel, bindings)")
        return run_batch(self, list(jobs), timeout)

    def callback(self, function: int, user: int = 0, reads: Sequence[Array] = (), writes: Sequence[Array] = ()) -> None:
        """Queues a `plait_callback` of plait/native.h, by address. It must outlive its calls, and not call plait."""
        _core.dispatch_callback(self, function, user, without_gaps(*reads, *writes), len(writes), None, False)

    def step(
        self,
        name: str,
        function: int,
        user: int = 0,
        reads: Sequence[Array] = (),
        writes: Sequence[Array] = (),
        *,
        on_stream: bool = False,
    ) -> None:
        """Queues a `plait_step` of plait/native.h, by address. Unlike a callback, it may block and may fail.

        It gets its arrays in host memory, or with `on_stream` on the device, with cuda's stream.
        """
        _core.dispatch_callback(self, function, user, without_gaps(*reads, *writes), len(writes), name, on_stream)

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the work queued so far, and raises its failure. After a `TimeoutError` the work runs on."""
        _core.device_wait(self, nanoseconds(timeout))

    def cancel(self) -> None:
        """Stops the running kernel and drops the queued ones, on cpu and reference."""
        _core.device_cancel(self)

    # Queues

    def queue(self, stream: int | None = None) -> Device:
        """A further queue, which shares this one's arrays and kernels. Only events order the two.

        On cuda it can run on a stream of the caller's, such as `torch.cuda.current_stream().cuda_stream`.
        """
        opened = _core.queue_open(self, 0 if stream is None else stream or _dlpack.LEGACY_STREAM)._describe()
        self._queues.add(opened)
        return opened

    def event(self) -> Event:
        """Marks the end of the work queued so far."""
        return Event(_core.event_record(self))

    def follow(self, event: Event) -> None:
        """Makes this queue's later work wait for the event. The host does not wait."""
        expect("`event`", event, Event, "one from Device.event()")
        _core.event_await(self, event._handle)

    @property
    def context(self) -> int:
        """The CUcontext, the VkDevice or the WGPUDevice, or else 0."""
        return _core.device_native(self)[0]

    @property
    def stream(self) -> int:
        """The CUstream, the VkQueue or the WGPUQueue, or else 0."""
        return _core.device_native(self)[1]

    # Debugging

    def listen(self, function: Callable[[_debug.Message], object] = _debug.show, buffer_bytes: int = 0) -> None:
        """Sets the function that receives kernels' printf messages, by the end of the wait for their kernel.

        By default their text goes to `sys.stdout`. `buffer_bytes` is the room for messages; see plait/print.h.
        """
        _debug.listen(self, _debug.listener_of(self)._replace(function=function, buffer_bytes=buffer_bytes))

    def check_for(self, kinds: Iterable[_debug.FindingKind] = ("race", "index", "barrier")) -> None:
        """Waits, and has the reference device check later launches for these kinds of finding, and no others."""
        bits = sum({choose("kind of finding", kind, _debug.FINDING_KINDS) for kind in kinds})
        _core.findings_enable(self, bits)

    def findings(self) -> _debug.Findings:
        """Waits, and returns what `check_for` has found since the last call."""
        return _debug.take_findings(self)

    def trace(self, path: str | os.PathLike[str] | None = None, *, max_spans: int = 0) -> _debug.Trace:
        """For a `with` block: a timeline of its compiles, copies and kernels, saved to `path` if that is given."""
        return _debug.Trace(self, path, max_spans)

    # The device as a whole

    def stats(self) -> dict[str, Any]:
        """The counters of plait/stats.h. Each cache and pool is a dict."""
        return _core.device_stats(self)

    def trim(self) -> None:
        """Frees the idle memory, streams and events in the device's pools."""
        _core.device_trim(self)

    def close(self) -> None:
        """Closes it and its further queues now. Memory that DLPack or `map` gave out stays valid while it is held."""
        for queue in list(self._queues):
            queue.close()
        _core.device_close(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """Closes it. Unless the block raised, it first waits for all its queues, and raises their failure."""
        try:
            if not failure:
                self._wait_for_all()
        finally:
            self.close()

    def _wait_for_all(self) -> None:
        for queue in list(self._queues):
            queue._wait_for_all()
        if _core.device_is_open(self):
            self.wait()


class Event:
    """A point in a queue's work, from `Device.event`."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the work before the event, and raises its failure. After a `TimeoutError` the work runs on."""
        _core.event_wait(self._handle, nanoseconds(timeout))

    def seconds_since(self, earlier: Event) -> float:
        """Waits for both, and gives the device's own time between them."""
        expect("`earlier`", earlier, Event, "one from Device.event()")
        return _core.event_elapsed(earlier._handle, self._handle) / 1e9
