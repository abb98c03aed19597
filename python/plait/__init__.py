"""A GPU compute runtime: write a kernel once, and run it on CUDA, Vulkan, WebGPU or the CPU with the same answer.

    dev = plait.open()            # the best device here
    x = dev.array([1.0, 2.0])
    y = plait.ops.exp(x) + 1      # queued
    print(y.numpy())              # waits

`Device.kernel` compiles a kernel of your own, and `Device.record` fuses calls into a graph to replay.
"""

from plait import _core, builder, conform, ops
from plait._array import Array
from plait._debug import Finding, Findings, Message, Site, Trace
from plait._device import Device, DeviceInfo, Event, Limits, devices, missing_backends, open
from plait._errors import (
    ArgumentError,
    CancelledError,
    CompilerError,
    DeviceError,
    DeviceLostError,
    Diagnostic,
    Error,
    FileError,
    HandleError,
    IndexingError,
    KernelSyntaxError,
    KernelWarning,
    LimitError,
    NoDeviceError,
    OutOfMemoryError,
    RankTimeoutError,
    SharingError,
    TimeoutError,
    UnsupportedError,
    ValidationError,
)
from plait._graph import Graph, GraphInfo
from plait._kernel import Kernel, Ticket
from plait._layout import Member, Type
from plait._source import Binding, Cuda, Entry, Override, SourceInfo, check, emit, tensor_map

__version__ = _core.version

__all__ = [
    "ArgumentError",
    "Array",
    "Binding",
    "CancelledError",
    "CompilerError",
    "Cuda",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceLostError",
    "Diagnostic",
    "Entry",
    "Error",
    "Event",
    "FileError",
    "Finding",
    "Findings",
    "Graph",
    "GraphInfo",
    "HandleError",
    "IndexingError",
    "Kernel",
    "KernelSyntaxError",
    "KernelWarning",
    "LimitError",
    "Limits",
    "Member",
    "Message",
    "NoDeviceError",
    "OutOfMemoryError",
    "Override",
    "RankTimeoutError",
    "SharingError",
    "Site",
    "SourceInfo",
    "Ticket",
    "TimeoutError",
    "Trace",
    "Type",
    "UnsupportedError",
    "ValidationError",
    "builder",
    "check",
    "conform",
    "devices",
    "emit",
    "missing_backends",
    "open",
    "ops",
    "tensor_map",
]
