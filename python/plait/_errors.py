"""A class for each of the library's statuses, and its advice in Python's words."""

from __future__ import annotations

import builtins
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from plait._source import Diagnostic

T = TypeVar("T")


class Error(Exception):
    """Any failure of plait's. Its message ends in a sentence that says how to mend it."""

    diagnostics: Sequence[Diagnostic] = ()
    """Each fault that was found in a source."""


class ArgumentError(Error, ValueError):
    """The call is wrong, and changed nothing."""


class IndexingError(ArgumentError, IndexError):
    """An index is outside its array, or of a kind that gives no view. For an op's, the next wait raises it."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class HandleError(Error):
    """The object was closed or freed, or is another device's."""


class KernelSyntaxError(Error):
    """The text is not WGSL."""


class ValidationError(Error):
    """The kernel parses, and breaks a rule of the language."""


class UnsupportedError(Error):
    """plait or this device lacks the feature."""


class SharingError(UnsupportedError, BufferError):
    """DLPack cannot share this memory."""


class LimitError(Error):
    """Something is past a stated limit."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has no memory left."""


class NoDeviceError(Error):
    """The device, its driver or its compiler is missing."""


class CompilerError(Error):
    """The device's compiler failed."""


class TimeoutError(Error, builtins.TimeoutError):
    """The time ran out, and the work runs on."""


class RankTimeoutError(Error):
    """Another rank did not come in time, and waiting again will not help."""


class CancelledError(Error):
    """The work was cancelled."""


class DeviceError(Error):
    """The device refused a piece of work."""


class DeviceLostError(DeviceError):
    """The device cannot be used any more in this process."""


class KernelWarning(UserWarning):
    """A fault in a source that does not stop it from running."""


BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: HandleError,
    3: KernelSyntaxError,
    4: ValidationError,
    5: UnsupportedError,
    6: LimitError,
    7: OutOfMemoryError,
    8: OutOfMemoryError,
    9: NoDeviceError,
    10: CompilerError,
    11: TimeoutError,
    12: CancelledError,
    13: DeviceError,
    14: DeviceLostError,
    15: RankTimeoutError,
    16: IndexingError,
}

# Replaced in this order, so a phrase stands before any shorter one that it holds.
IN_PYTHON = {
    "plait_cast()": "astype()",
    "plait_copy()": "copy()",
    "`grid`, with plait_groups()": "`groups`",
    "plait_groups()": "numbers for `groups`",
    "plait_event_wait()": "Event.wait()",
    "`zero_out_of_range` of plait_index()": 'out_of_range="zero"',
    "plait_cancel()": "Device.cancel()",
    "plait_device_open()": "plait.open()",
    "call plait_buffer_unmap()": "leave the block of map()",
    "PLAIT_MEMORY_HOST_VISIBLE or PLAIT_MEMORY_PINNED": '"host_visible" or "pinned"',
    "call plait_trace_end()": "leave the block of that trace()",
    "end, finish or free that graph": "leave the block of that record()",
    "leave `stream` NULL": "leave `stream` out",
    "plait_graph_explain()": "explain()",
    "plait_graph_set_buffers()": "set_arrays()",
    "a buffer or the host's memory": "an array or a value",
    "give a binding an `output`, or call plait_dispatch()": "bind a NumPy array that it writes, or call run()",
    "give one with no buffer": "leave it out",
    "plait_build_convert()": "astype()",
    "plait_build_vector()": "vector()",
    "plait_build_element()": "at()",
    "plait_build_return()": "return_()",
    "call plait_build_end() once for each if, loop and for": "leave the block of each if_(), loop() and for_() first",
    ".access = PLAIT_READ_WRITE": 'access="read_write"',
    "PLAIT_READ_WRITE": '"read_write"',
    "PLAIT_READ": '"read"',
    "PLAIT_U32": '"u32"',
    "PLAIT_I32": '"i32"',
    "PLAIT_F32": '"f32"',
}
# The package frees none of these while anything refers to it.
FOREIGN = r"(buffer|kernel|event) handle 0x\w+ was freed, .*"


def name_the_foreigner(found: re.Match[str]) -> str:
    noun, fix = ("array", "copy it with Device.array()") if found[1] == "buffer" else (found[1], "make it on this one")
    return f"the {noun} is another device's, or a closed one's. Fix: {fix}."


def error_of(status: int, message: str) -> Error:
    message = re.sub(FOREIGN, name_the_foreigner, message)
    what, word, fix = message.rpartition("Fix: ")
    for in_c, in_python in IN_PYTHON.items():
        fix = fix.replace(in_c, in_python)
    return BY_STATUS.get(status, Error)(re.sub(r"^plait_(?=\w+: )", "", what) + word + fix)


def reworded(error: BaseException) -> BaseException:
    """For what Python raises in converting an argument. The positions that it counts are the extension's."""
    if isinstance(error, Error) or not isinstance(error, TypeError | ValueError | OverflowError):
        return error
    words = re.sub(r"^.*?argument \d+ ", "", str(error))
    return ArgumentError(f"an argument is wrong ({words}). Fix: give what help() of the call asks for.")


def expect(what: str, value: object, kind: type, wanted: str) -> None:
    if not isinstance(value, kind):
        raise ArgumentError(f"{what} is of type {type(value).__name__}. Fix: give {wanted}.")


def choose(what: str, name: str, choices: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in choices:
        raise ArgumentError(f"there is no {what} {name!r}. Fix: give one of {', '.join(map(repr, choices))}.")
    return choices[name]


def records_of(transcript: bytes, width: int) -> list[list[str]]:
    """What the extension heard from the library's callbacks."""
    fields = transcript.decode(errors="replace").split("\0")[:-1]
    return [fields[start : start + width] for start in range(0, len(fields), width)]


def nanoseconds(timeout: float | None) -> int:
    forever = 2**64 - 1
    if timeout is None:
        return forever
    if not (hasattr(timeout, "__float__") and timeout >= 0):
        raise ArgumentError(f"`timeout` is {timeout!r}. Fix: give seconds from 0 up, or None to wait for ever.")
    return int(min(timeout * 1e9, forever))
