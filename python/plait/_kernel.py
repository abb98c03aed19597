"""Kernels, and turning what users bind into what the extension takes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from plait import _core
from plait._array import Array
from plait._errors import ArgumentError, Error, error_of, nanoseconds, records_of
from plait._graph import note_step
from plait._items import bytes_of, dtype_of, host_array, items_of
from plait._layout import Packed, check_whole_elements, element_type, is_bytes_for, lies_as, record_type, tail_of
from plait._recording import owners
from plait._source import Binding, Cuda, Overrides, Source, bindings_of, compile_with, warn_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from plait._device import Device

Bindings: TypeAlias = Mapping[Any, Any] | Sequence[Any]
Groups: TypeAlias = int | Sequence[int] | Array | None
Job: TypeAlias = "tuple[Kernel, Bindings] | tuple[Kernel, Bindings, Groups]"


class Kernel:
    """A kernel that `Device.kernel` compiled.

    Its bindings are a dict by name or by (group, binding), or a list by position. A value is an `Array`, or the
    host's: a NumPy array, bytes, a number, a tuple for a vector, or a dict or records for a struct.
    """

    def __init__(
        self,
        device: Device,
        source: Source,
        entry: str | None,
        overrides: Overrides | None,
        name: str | None,
        strict: bool,
    ) -> None:
        self.device = device
        self._handle, heard = compile_with(
            lambda given: _core.kernel_create(device, given), source, entry, overrides, name, strict
        )
        warn_of(heard, 3)
        self._parameters = source.parameters if isinstance(source, Cuda) else None
        self.name, self.workgroup_size, self.workgroup_bytes, bindings, self.needs_groups = _core.kernel_info(
            self._handle
        )
        """`needs_groups` says why `groups` may never be left out, or is None."""
        self.bindings = bindings_of(bindings)

    def __repr__(self) -> str:
        return f"<plait.Kernel {self.name}({', '.join(self.bindings)}) on {self.device.name}>"

    def run(self, bindings: Bindings, groups: Groups = None, *, queue: Device | None = None) -> None:
        """Queues the kernel, or records it. The host's values are copied, and the kernel may only read them.

        `groups` counts workgroups on up to three axes, or is an array of three uint32 that earlier work writes. By
        default there are enough that more would change nothing; where that cannot be proved, the call asks for them.
        """
        queue = queue or self.device
        if not _core.dispatch(self._handle, bindings, groups, queue):
            _core.dispatch(self._handle, self._convert(bindings, None), groups, queue)
        if owners:
            note_step(self)

    def start(self, bindings: Bindings, groups: Groups = None, *, queue: Device | None = None) -> Ticket:
        """Queues the kernel. The ticket's wait writes each NumPy array that the kernel writes, in place."""
        ticket = self._start(bindings, groups, queue or self.device)
        _core.device_wait_for_shared(queue or self.device)
        return ticket

    def _start(self, bindings: Bindings, groups: Groups, queue: Device) -> Ticket:
        outputs: list[Packed] = []
        return Ticket(_core.ticket_start(self._handle, self._convert(bindings, outputs), groups, queue), outputs)

    def call(self, bindings: Bindings, groups: Groups = None, *, timeout: float | None = None) -> None:
        """`start`, and the ticket's wait."""
        self._start(bindings, groups, self.device).wait(timeout)

    def dtype(self, name: str) -> np.dtype[Any]:
        """NumPy's type for the variable, or for an element of one that is an array, with WGSL's padding."""
        type = self._find(name).type
        return element_type(type) if type.kind == "array" else record_type(type)

    def array(self, name: str, value: Any) -> Array:
        """A new array on the device, with the host's value laid out for the variable."""
        import numpy as np

        type = self._find(name).type
        packed = Packed(f"{self.name}: {name}", type, value)
        return self.device.array(np.ndarray((), record_type(type, packed.count), packed.memory))

    def stats(self) -> dict[str, int]:
        return _core.kernel_stats(self._handle)

    def _find(self, key: object) -> Binding:
        for binding in self.bindings.values():
            if key in (binding.name, (binding.group, binding.binding)):
                return binding
        known = ", ".join(map(repr, self.bindings)) or "none"
        raise ArgumentError(f"{self.name}: there is no binding {key!r}. Fix: use one that it declares: {known}.")

    def _by_position(self, values: Sequence[Any]) -> dict[str, Any]:
        if not isinstance(values, Sequence) or isinstance(values, str):
            raise ArgumentError(f"{self.name}: the bindings are a {type(values).__name__}. Fix: give a dict or a list.")
        used = [name for name, binding in self.bindings.items() if binding.used]
        if len(values) in (len(self.bindings), len(used)):
            return dict(zip(used if len(values) == len(used) else self.bindings, values, strict=True))
        raise ArgumentError(
            f"{self.name}: {len(values)} bindings were given by position, and the kernel declares {len(self.bindings)} "
            f"and uses {len(used)}. Fix: give one of those two counts, or a dict."
        )

    def _convert(self, bindings: Bindings, outputs: list[Packed] | None) -> dict[str, Array | memoryview]:
        """To bytes. Where the host's memory may be written, `outputs` gets what must be unpacked afterwards."""
        converted: dict[str, Array | memoryview] = {}
        written = {}
        for key, value in (bindings if isinstance(bindings, Mapping) else self._by_position(bindings)).items():
            binding = self._find(key)
            what = f"{self.name}: {binding.name}"
            if binding.name in converted:
                raise ArgumentError(f"{what} is given twice. Fix: give it once.")
            converted[binding.name] = (
                self._device_bytes(what, binding, value)
                if isinstance(value, Array)
                else self._host_bytes(what, binding, value, outputs)
            )
            if binding.written and not isinstance(value, Array):
                written[binding.name] = value
        if len(written) > 1:
            check_outputs_apart(self.name, written)
        return converted

    def _device_bytes(self, what: str, binding: Binding, array: Array) -> Array:
        type = binding.type
        if not array.contiguous:
            raise ArgumentError(f"{what} is a view with gaps or in another order. Fix: bind a copy() of it.")
        if array.readonly and binding.written:
            raise ArgumentError(f"{what} is written, and its memory is read-only. Fix: bind a copy() of it.")
        if self._parameters is None and is_bytes_for(type, array.dtype):
            check_whole_elements(what, type, math.prod(array.shape))
        elif self._parameters is None and not lies_as(type, array.dtype, array.shape):
            stride = f", with a stride of {tail_of(type).stride} bytes" if type.runtime_sized else ""
            raise ArgumentError(
                f"{what} is {type}{stride}, and was given {array.dtype} of shape {array.shape}. Fix: convert it with "
                "astype(), give its last axes an element's shape with reshape(), take its bits with view(), or lay the "
                "host's data out with Kernel.array()."
            )
        return array._bytes()

    def _host_bytes(self, what: str, binding: Binding, value: Any, outputs: list[Packed] | None) -> memoryview:
        import numpy as np

        is_buffer = isinstance(value, bytes | bytearray | memoryview)
        if is_buffer:
            value = np.asarray(memoryview(value))
        is_array = isinstance(value, np.ndarray)
        if binding.written and (outputs is None or not is_array or not value.flags.writeable):
            raise ArgumentError(
                f"{what} is written, and what it was given cannot take the result. Fix: bind an array from "
                "Device.array() or from_dlpack(), or give Kernel.call() a writable NumPy array."
            )
        if self._parameters is not None:
            return self._native_bytes(what, binding, value)
        type = binding.type
        if is_buffer and value.dtype == np.uint8:
            check_whole_elements(what, type, value.nbytes)
            return contiguous_bytes(what, binding, value)
        if is_array and is_bytes_for(type, value.dtype):
            raise ArgumentError(
                f"{what} is {type}, and was given uint8. Fix: convert its numbers with astype(), or give its bytes as "
                "memoryview(array)."
            )
        as_it_is = (
            is_array and lies_as(type, value.dtype, value.shape) and (type.runtime_sized or value.nbytes == type.size)
        )
        if as_it_is and (not binding.written or (value.flags.c_contiguous and value.dtype.isnative)):
            return bytes_of(value)
        packed = Packed(what, type, value, binding.written)
        if binding.written and outputs is not None:
            outputs.append(packed)
        return memoryview(packed.memory)

    def _native_bytes(self, what: str, binding: Binding, value: Any) -> memoryview:
        """CUDA C gives types only to its values, and none to what its pointers point to."""
        import numpy as np

        assert self._parameters is not None
        kind, is_array = self._parameters[binding.name], isinstance(value, np.ndarray)
        if binding.access == "uniform" and not (is_array and value.dtype == np.uint8):
            value = host_array(what, value, dtype_of(items_of(kind)))
        elif not is_array:
            raise ArgumentError(f"{what} is a pointer, which has no type. Fix: give an array, or bytes.")
        return contiguous_bytes(what, binding, value)


def contiguous_bytes(what: str, binding: Binding, value: NDArray[Any]) -> memoryview:
    if binding.written and not (value.flags.c_contiguous and value.dtype.isnative):
        raise ArgumentError(f"{what} is written, and has gaps or another order. Fix: give a contiguous array.")
    return bytes_of(value)


def check_outputs_apart(kernel_name: str, written: Mapping[str, Any]) -> None:
    """Of two results in one place, only the last would be kept."""
    import numpy as np

    for (first, a), (second, b) in itertools.combinations(written.items(), 2):
        if np.shares_memory(a, b):
            raise ArgumentError(
                f"{kernel_name}: {first} and {second} share memory, and the kernel writes both. Fix: give each its own."
            )


class Ticket:
    """A run that may not have ended. Dropping it drops its outputs, and its kernel still runs."""

    def __init__(self, handle: _core.Handle, outputs: list[Packed]) -> None:
        self._handle = handle
        self._outputs = outputs

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the kernel, and writes the outputs. After a `TimeoutError` it may be called again."""
        _core.ticket_wait(self._handle, nanoseconds(timeout))
        while self._outputs:
            self._outputs.pop().unpack()

    def done(self) -> bool:
        """Whether the outputs are written, with no wait."""
        try:
            self.wait(0)
        except TimeoutError:
            return False
        return True


def run_batch(queue: Device, jobs: Sequence[Job], timeout: float | None) -> list[Error | None]:
    results: list[Error | None] = [None] * len(jobs)
    outputs: list[list[Packed]] = [[] for _ in jobs]
    ready = {}
    for index, job in enumerate(jobs):
        try:
            if not (isinstance(job, Sequence) and len(job) in (2, 3) and isinstance(job[0], Kernel)):
                raise ArgumentError(f"{job!r:.80} is no job. Fix: give (kernel, bindings), or those and groups.")
            groups = job[2] if len(job) > 2 else None
            _core.grid_check(groups)
            ready[index] = (job[0]._handle, job[0]._convert(job[1], outputs[index]), groups)
        except Error as error:
            results[index] = error
    statuses, failures = _core.run_batch(queue, tuple(ready.values()), max(nanoseconds(timeout), 1))
    messages = dict(records_of(failures, 2))
    for place, (index, status) in enumerate(zip(ready, statuses, strict=True)):
        if status:
            results[index] = error_of(status, messages[str(place)])
        for packed in [] if status else outputs[index]:
            packed.unpack()
    return results
