"""plait's ops over PyTorch's memory, through ctypes."""

from __future__ import annotations

import ctypes
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

SCALARS = {"torch.int32": 3, "torch.float32": 4, "torch.float16": 8, "torch.bfloat16": 9, "torch.uint8": 10}
FOREVER = c_uint64(2**64 - 1)


def struct(**members: Any) -> Any:
    return type("Struct", (ctypes.Structure,), {"_fields_": list(members.items())})


Number = struct(given=c_bool, value=c_double)
Tensor = struct(
    buffer=c_uint64,
    offset=c_uint64,
    type=c_int,
    rank=c_uint32,
    shape=c_uint64 * 8,
    strides=c_int64 * 8,
    constant=Number,
    reserved=c_uint64 * 5,
)
Buffer = struct(
    size=c_uint64,
    data=c_void_p,
    uninitialized=c_bool,
    temporary=c_bool,
    memory=c_int,
    type=c_int,
    rank=c_uint32,
    shape=c_void_p,
    external=c_void_p,
    on_release=c_void_p,
    user=c_void_p,
    reserved=c_uint64 * 8,
)
Queue = struct(stream=c_void_p, reserved=c_uint64 * 7)
Pointer, Pair = ctypes.POINTER(Tensor), c_uint32 * 2
TAIL = {"implementation": c_char_p, "reserved": c_uint64 * 8}
Quantized = struct(x=Pointer, weights=Pointer, format=c_int, out=Pointer, **TAIL)
Conv2d = struct(
    x=Pointer,
    weight=Pointer,
    bias=Pointer,
    out=Pointer,
    stride=Pair,
    padding=Pair,
    dilation=Pair,
    groups=c_uint32,
    **TAIL,
)
Attention = struct(
    q=Pointer, k=Pointer, v=Pointer, out=Pointer, mask=Pointer, key_count=Pointer, causal=c_bool, scale=Number, **TAIL
)
Reduce = struct(
    kind=c_int, x=Pointer, out=Pointer, axes=c_void_p, axis_count=c_uint64, keep_axes=c_bool, reserved=c_uint64 * 8
)
SUM, ADD, GELU = 301, 201, 110


class PlaitError(Exception):
    pass


class Plait:
    """Device cuda. The buffers that it makes last until `release`."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.plait_last_error.restype = c_char_p
        self.device = c_void_p()
        self.held: list[c_uint64] = []
        self.check(self.library.plait_device_open(b"cuda", ctypes.byref(self.device)))

    def check(self, status: int) -> None:
        if status:
            raise PlaitError(self.library.plait_last_error().decode())

    def call(self, name: str, *arguments: Any) -> None:
        self.check(getattr(self.library, f"plait_{name}")(self.device, *arguments))

    def wrap(self, tensor: Any) -> Any:
        """A pointer to a view of the tensor's own memory."""
        storage, buffer = tensor.untyped_storage(), c_uint64()
        desc = Buffer(size=storage.nbytes(), external=storage.data_ptr())
        self.call("buffer_create", ctypes.byref(desc), ctypes.byref(buffer))
        self.held.append(buffer)
        offset = tensor.storage_offset() * tensor.element_size()
        view = Tensor(buffer, offset, SCALARS[str(tensor.dtype)], tensor.dim(), tuple(tensor.shape), tensor.stride())
        return ctypes.pointer(view)

    def use_stream(self, stream: int) -> None:
        queue = c_void_p()
        self.call("queue_open", ctypes.byref(Queue(stream)), ctypes.byref(queue))
        self.device = queue

    def release(self) -> None:
        while self.held:
            self.call("buffer_free", self.held.pop())
        self.call("wait", FOREVER)
