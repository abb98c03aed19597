"""Arrays on a device: their views, their transfers and their operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from plait import _core, _dlpack, ops
from plait._constants import enum
from plait._errors import ArgumentError, UnsupportedError, choose, expect
from plait._items import BOOL, BY_NUMBER, BYTE, F32, INTEGERS, Items, bytes_of, dtype_of, host_array, items_of
from plait._numpy import np
from plait._promotion import as_float, converted, type_of_number
from plait._recording import current, no_step, one_step, records_for_replay
from plait._views import Index, Shape, dense_strides, infer_length, lengths_of, select, span_of
from plait.ops import cast  # by name, which makes mypy infer the types of plait.ops before it checks this module

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from plait._device import Device

BYTES = (BYTE, 1, None)
MAP_ACCESSES = enum("MAP")
SMALL_READ = 1 << 20  # a view that spans fewer bytes is read with its gaps
MOST_SHOWN = 1 << 24


def in_place(operator: Callable[[Array, Any], Array]) -> Callable[[Array, Any], Array]:
    """Makes `x op= y` write to x. Python's default would bind the name to a new array, and leave x's memory alone."""

    @one_step
    def update(self: Array, other: Any) -> Array:
        self.write(operator(self, other))
        return self

    return update


class Array(_core.Array):
    """A shape and a type over a device's memory. Indexing gives views, and operators queue `plait.ops`."""

    __slots__ = ()
    __array_priority__ = 100  # so that NumPy leaves `2 * x` to us

    @property
    def dtype(self) -> np.dtype[Any]:
        """The items' type, as NumPy names it."""
        return dtype_of(self._items)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the items in bytes, without any gaps between them."""
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """For each axis, the distance in bytes from one item to the next."""
        return tuple(stride * self.itemsize for stride in self._item_strides)

    @property
    def address(self) -> int:
        """The address of the first item, for native code, which orders its own work. Not on vulkan or webgpu."""
        return _core.array_address(self) + self._offset

    @property
    def _items(self) -> Items:
        return self._type, self.itemsize, self._dtype

    @property
    def _summary(self) -> str:
        return f"{BY_NUMBER[self._type].numpy if self._type else self._dtype}{list(self.shape)}"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        is_shown = (
            self.nbytes <= MOST_SHOWN and _core.device_is_open(self.device) and not records_for_replay(self.device)
        )
        if is_shown:
            self.device.wait()  # so that a failure of queued work is raised
        try:
            shown = np.array2string(self.numpy(), separator=", ", prefix="Array(") if is_shown else "..."
        except ArgumentError:  # it is temporary, mapped, or written by a step that has not run
            shown = "..."
        return f"Array({shown}, shape={self.shape}, dtype={self.dtype}, device={self.device.name!r})"

    # Views

    def _strided(self, first: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Array:
        return _core.array_view(self, self.device, self._offset + first * self.itemsize, shape, strides, self._items)

    def _dense(self, shape: tuple[int, ...], items: Items) -> Array:
        return _core.array_view(self, self.device, self._offset, shape, dense_strides(shape), items)

    def _bytes(self) -> Array:
        return self._dense((self.nbytes,), BYTES)

    def _for_ops(self) -> Array:
        """The view that ops.copy() can take: items of 8 bytes, and those that ops lack, become an axis of bytes."""
        if self._type and self.itemsize < 8:
            return self
        shape, strides = (*self.shape, self.itemsize), (*self.strides, 1)
        return _core.array_view(self, self.device, self._offset, shape, strides, BYTES)

    def __getitem__(self, index: Index) -> Array:
        return self._strided(*select(self.shape, self._item_strides, index))

    @no_step
    def reshape(self, shape: Shape, *more: int) -> Array:
        """The same items in another shape: a view if strides can express it, else a copy. One length may be -1."""
        lengths = infer_length(lengths_of(shape) + lengths_of(more), self.size)
        try:
            return _core.array_reshape(self, lengths)
        except UnsupportedError:
            return _core.array_reshape(self.copy(), lengths)

    def transpose(self, axes: Shape | None = None, *more: int) -> Array:
        """The view whose axis i is `axes[i]`. By default they are reversed."""
        every = range(self.ndim)
        given = every[::-1] if axes is None else lengths_of(axes) + lengths_of(more)
        order = [axis + self.ndim * (axis < 0) for axis in given]
        if sorted(order) != list(every):
            raise ArgumentError(f"{order} are not the axes of {self._summary}. Fix: name each axis once.")
        shape, strides = self.shape, self._item_strides
        return self._strided(0, tuple(shape[axis] for axis in order), tuple(strides[axis] for axis in order))

    @property
    def T(self) -> Array:
        """The view with the axes reversed."""
        return self.transpose()

    def broadcast_to(self, shape: Shape) -> Array:
        """The view that repeats the array to fill a shape, by NumPy's rule."""
        return _core.array_broadcast(self, lengths_of(shape))

    def view(self, dtype: DTypeLike) -> Array:
        """The same bytes as another type. One of another size changes the last axis of a contiguous array."""
        items = items_of(dtype)
        if items[1] == self.itemsize:
            return _core.array_view(self, self.device, self._offset, self.shape, self._item_strides, items)
        length, rest = divmod(self.itemsize * (self.shape or (1,))[-1], items[1])
        if rest or not self.contiguous:
            raise ArgumentError(
                f"{self._summary} has no view as items of {items[1]} bytes. Fix: make it contiguous with copy(), with "
                "rows that are whole items."
            )
        return self._dense((*self.shape[:-1], length), items)

    def on(self, queue: Device) -> Array:
        """The view whose transfers and ops go to another queue of the device."""
        expect("`queue`", queue, _core.Queue, "a device, or one of its queues")
        if queue.name != self.device.name:
            raise ArgumentError(
                f"the array is on '{self.device.name}', and the queue on '{queue.name}'. Fix: copy it with array()."
            )
        return _core.array_view(self, queue, self._offset, self.shape, self._item_strides, self._items)

    # Transfers

    def numpy(self) -> NDArray[Any]:
        """Waits for the queue, and returns a copy."""
        span = span_of(self.shape, self._item_strides)
        if span * self.itemsize > max(SMALL_READ, 4 * self.nbytes) and not current(self.device):
            return self.copy().numpy()
        whole = np.empty(self.shape if self.contiguous else span, self.dtype)
        _core.array_read(self, bytes_of(whole))
        return whole if self.contiguous else np.ndarray(self.shape, whole.dtype, whole, 0, self.strides).copy()

    def read_into(self, out: NDArray[Any], *, wait: bool = True) -> None:
        """Copies to a contiguous NumPy array. With `wait=False`, it is filled by the end of the device's next wait."""
        expect("`out`", out, np.ndarray, "a NumPy array; numpy.frombuffer() makes one over other memory")
        if (out.shape, out.dtype) != (self.shape, self.dtype) or not (out.flags.c_contiguous and out.flags.writeable):
            raise ArgumentError(
                f"`out` is {out.dtype}{list(out.shape)}. Fix: give a contiguous, writable {self._summary}."
            )
        if wait and not self.contiguous:
            out[...] = self.numpy()
            return
        if not self.contiguous and current(self.device):
            raise ArgumentError("in a recording, a view with gaps cannot be read later. Fix: leave out `wait=False`.")
        source = self if self.contiguous else self.copy()
        (_core.array_read if wait else _core.array_read_queued)(source, bytes_of(out))

    @one_step
    def write(self, data: Array | ArrayLike) -> None:
        """Queues a copy of data of this shape and type, from any device. To write a part, write to a slice.

        A device's integers of 64 bits, such as sums and indices, also convert to and from those of 32.
        """
        given = data if isinstance(data, Array) else host_array("the data", data, self.dtype)
        if isinstance(given, Array) and given.shape == self.shape and differ_in_width(self, given):
            source = given.on(self.device) if given.device.name == self.device.name else given
            given = converted(source, self._type)
        if given.shape != self.shape or (isinstance(given, Array) and given._items != self._items):
            raise ArgumentError(
                f"the data is {given.dtype}{list(given.shape)}, and the array {self._summary}. Fix: make them agree, "
                "or write to a slice."
            )
        if not isinstance(given, Array):
            if self.contiguous:
                return _core.array_write(self, bytes_of(given))
            given = self.device.array(given)
        if given.device.name != self.device.name and not (self.contiguous and given.contiguous):
            near = self.device._create(self.shape, self._items, None, True, "device")
            near.write(given if given.contiguous else given.copy())
            given = near
        if self.contiguous and given.contiguous:
            return _core.array_copy(self, given)
        _core.copy(given._for_ops(), self._for_ops())

    @one_step
    def __setitem__(self, index: Index, value: Array | ArrayLike) -> None:
        view = self[index]
        given = value if isinstance(value, Array) else host_array("the value", value, self.dtype)
        if given.shape == view.shape:
            view.write(given)
        elif not isinstance(given, Array) and view.contiguous and not given.ndim and len(set(bytes_of(given))) == 1:
            _core.array_fill(view, bytes_of(given)[0])
        else:
            view.write((given if isinstance(given, Array) else self.device.array(given)).broadcast_to(view.shape))

    def copy(self) -> Array:
        """A contiguous copy."""
        made = self.device._create(self.shape, self._items, None, True, "device")
        made.write(self)
        return made

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, _: object) -> Array:
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise UnsupportedError("an array lives on a device of this process. Fix: pickle its numpy().")

    def astype(self, dtype: DTypeLike) -> Array:
        """A copy that is converted to another type, as by ops.cast()."""
        return cast(self, dtype)

    @contextmanager
    def map(self, access: Literal["read", "write", "read_write"] = "read_write") -> Iterator[NDArray[Any]]:
        """Waits, and lends "host_visible" or "pinned" memory to a `with` block. For "write", write all of it."""
        mode = choose("access", access, MAP_ACCESSES)
        if access == "write" and not (self.contiguous and self.nbytes == _core.array_buffer_size(self)):
            mode = _core.MAP_READ_WRITE  # the rest of the buffer must stay
        address, pin = _core.array_map(self, mode)
        try:
            size = span_of(self.shape, self._item_strides) * self.itemsize
            data = address + self._offset, access == "read"
            interface = {"version": 3, "typestr": "|u1", "shape": (size,), "data": data}
            memory = np.asarray(SimpleNamespace(__array_interface__=interface, pin=pin))
            yield np.ndarray(self.shape, self.dtype, memory, 0, self.strides)
        finally:
            _core.array_unmap(self)

    def tolist(self) -> Any:
        """Waits, and gives the items as nested lists of Python numbers."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """Waits, and gives the only item as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"{self._summary} is not one item. Fix: reduce it, index it, or use numpy().")
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("NumPy gets a copy of the array. Fix: on cpu, share it with numpy.from_dlpack().")
        if records_for_replay(self.device):
            raise ArgumentError(
                f"{self._summary} is on a device, and stands for the host's value in a recording, whose replays would "
                "keep what it holds now. Fix: bind it to a variable of its own, or take that value with numpy()."
            )
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.dl_device_of(self.device)

    # Operators. The extension has +, - and *.

    __pos__ = ops.copy
    __neg__ = ops.neg
    __abs__ = ops.abs
    __matmul__ = ops.matmul
    __lt__ = ops.less
    __le__ = ops.less_equal
    __gt__ = ops.greater
    __ge__ = ops.greater_equal
    __eq__ = ops.equal  # type: ignore[assignment]
    __ne__ = ops.not_equal  # type: ignore[assignment]
    sum, mean, max, min = ops.sum, ops.mean, ops.max, ops.min
    argmax, argmin, cumsum = ops.argmax, ops.argmin, ops.cumsum

    def __truediv__(self, other: Array | float) -> Array:
        return ops.div(self, other)

    def __rtruediv__(self, other: float) -> Array:
        return ops.div(other, self)

    def __itruediv__(self, other: Array | float) -> Array:
        return ops.div(self, other, out=self)

    def __floordiv__(self, other: Array | float) -> Array:
        return ops.div(self, other, rounding_mode="floor")

    def __rfloordiv__(self, other: float) -> Array:
        return ops.div(other, self, rounding_mode="floor")

    def __ifloordiv__(self, other: Array | float) -> Array:
        return ops.div(self, other, rounding_mode="floor", out=self)

    def __mod__(self, other: Array | float) -> Array:
        return _core.binary(_core.REMAINDER, self, other, None)

    def __rmod__(self, other: float) -> Array:
        return _core.binary(_core.REMAINDER, other, self, None)

    def __imod__(self, other: Array | float) -> Array:
        return _core.binary(_core.REMAINDER, self, other, self)

    @one_step
    def __pow__(self, exponent: float) -> Array:
        type = type_of_number(exponent)
        if type and exponent == 0.5:
            return ops.sqrt(self)
        if not type or exponent < 1 or exponent % 1:
            raise ArgumentError(
                "`**` takes 0.5, or a whole number from 1 up. Fix: divide by a power, or for a positive base use "
                "ops.exp() and ops.log()."
            )
        if self._type and self.itemsize == 2 and exponent > 2:  # each product would be rounded to 16 bits
            return converted(power(converted(self, F32), int(exponent)), self._type)
        made = power(as_float(self) if type == F32 else self, int(exponent))
        return made.copy() if exponent == 1 else made

    def __invert__(self) -> Array:
        return ops.equal(booleans(self), 0)

    def __and__(self, other: Array) -> Array:
        return ops.where(booleans(self), booleans(other), False)

    def __or__(self, other: Array) -> Array:
        return ops.where(booleans(self), True, booleans(other))

    def __xor__(self, other: Array) -> Array:
        return ops.not_equal(booleans(self), booleans(other))

    __imatmul__, __ipow__ = in_place(ops.matmul), in_place(__pow__)
    __iand__, __ior__, __ixor__ = in_place(__and__), in_place(__or__), in_place(__xor__)


def differ_in_width(a: Array, b: Array) -> bool:
    """Whether one holds integers of 32 bits, and the other of 64."""
    return {a._type, b._type} <= INTEGERS and {a.itemsize, b.itemsize} == {4, 8}


def power(x: Array, exponent: int) -> Array:
    """x ** exponent, by repeated squaring. With an exponent of 1, it is `x` itself."""
    if exponent == 1:
        return x
    even = power(x * x, exponent // 2)
    return even * x if exponent % 2 else even


def booleans(value: Array) -> Array:
    """Gives the value back, if it is an array of bool."""
    if not isinstance(value, Array) or value._type != BOOL:
        raise ArgumentError(
            "`&`, `|`, `^` and `~` take arrays of bool. Fix: compare first, or write a kernel for bits."
        )
    return value


_core.set_array_class(Array)
