"""The types of an array's items, as plait, NumPy and DLPack name them. NumPy is imported only where it is needed."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from plait._errors import ArgumentError, Error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import DTypeLike, NDArray

    Items = tuple[int, int, np.dtype[Any] | None]  # a plait_scalar and its size; or 0, a size and NumPy's type


class Scalar(NamedTuple):
    number: int  # its plait_scalar
    wgsl: str
    numpy: str
    size: int
    dlpack: int


SCALARS = (
    Scalar(1, "bool", "bool", 1, 6),
    Scalar(2, "u32", "uint32", 4, 1),
    Scalar(3, "i32", "int32", 4, 0),
    Scalar(4, "f32", "float32", 4, 2),
    Scalar(5, "u64", "uint64", 8, 1),
    Scalar(6, "i64", "int64", 8, 0),
    Scalar(7, "f64", "float64", 8, 2),
    Scalar(8, "f16", "float16", 2, 2),
    Scalar(9, "bf16", "bfloat16", 2, 4),
    Scalar(10, "u8", "uint8", 1, 1),
    Scalar(11, "i8", "int8", 1, 0),
)
BY_NUMBER = {scalar.number: scalar for scalar in SCALARS}
BY_NAME = {name: scalar for scalar in SCALARS for name in (scalar.wgsl, scalar.numpy)}
BOOL, BYTE = BY_NAME["bool"].number, BY_NAME["u8"].number
I32, I64, U64, F32, F64 = (BY_NAME[name].number for name in ("i32", "i64", "u64", "f32", "f64"))
INTEGERS = {scalar.number for scalar in SCALARS if scalar.dlpack < 2}
UNSIGNED = {scalar.number for scalar in SCALARS if scalar.dlpack == 1}


def range_of(integer_type: int) -> tuple[int, int]:
    """Its least and its greatest value."""
    count = 1 << 8 * BY_NUMBER[integer_type].size
    least = 0 if integer_type in UNSIGNED else -count // 2
    return least, least + count - 1


def numpy_type(scalar: Scalar) -> np.dtype[Any]:
    import numpy as np

    if scalar.wgsl == "bf16":
        import ml_dtypes

        brain_float: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return brain_float
    return np.dtype(scalar.numpy)


def items_of(dtype: DTypeLike) -> Items:
    """A name is WGSL's before it is NumPy's, so "f16" has 16 bits."""
    if isinstance(dtype, str) and dtype in BY_NAME:
        if dtype in ("i8", "u8"):
            byte = BY_NAME[dtype].numpy
            raise ArgumentError(
                f"the type {dtype!r} is 8 bits in a kernel, and 8 bytes in NumPy. "
                f"Fix: write '{byte}' or '{byte[:-1]}64'."
            )
        return BY_NAME[dtype].number, BY_NAME[dtype].size, None
    import numpy as np

    try:
        known = np.dtype(dtype).newbyteorder("=")
    except (TypeError, ValueError, SyntaxError):
        raise ArgumentError(f"{dtype!r} is no type. Fix: give one of NumPy's, or a name such as 'f32'.") from None
    if known.hasobject or known.subdtype or not known.itemsize or known.kind in "SU":
        raise ArgumentError(f"a device cannot hold items of type {known}. Fix: give numbers, or records of them.")
    scalar = BY_NAME.get(known.name)
    return (scalar.number, scalar.size, None) if scalar else (0, known.itemsize, known)


def dtype_of(items: Items) -> np.dtype[Any]:
    return numpy_type(BY_NUMBER[items[0]]) if items[2] is None else items[2]


def host_array(what: str, value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Python's numbers become the type if it can hold them. An array must have it already."""
    import numpy as np

    try:
        given = np.asarray(value)
    except Error:
        raise
    except ValueError as error:
        raise ArgumentError(f"{what} is no array: {error} Fix: give numbers, in rows of one length.") from None
    if given.dtype.newbyteorder("=") == dtype:
        return given
    if hasattr(value, "__array__") and given.ndim:
        spelled = dtype if dtype.names else f"'{dtype}'"
        how = f".astype({spelled})" if hasattr(value, "astype") else f"numpy.asarray(it).astype({spelled})"
        raise ArgumentError(f"{what} is {given.dtype}, and must be {dtype}. Fix: convert it with {how}.")
    if given.dtype.kind in "biuf" and not dtype.names:
        if given.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize == 8:
            given = np.asarray(value, object)  # NumPy makes floats of a list with integers both sides of 2**63
        with np.errstate(all="ignore"), suppress(OverflowError, ValueError):
            made = given.astype(dtype)
            if np.all(made == given if dtype.kind in "biu" else np.isfinite(made) == np.isfinite(given)):
                return made
    raise ArgumentError(f"{what} is {value!r:.80}, which {dtype} cannot hold. Fix: give numbers that fit it.")


def bytes_of(array: NDArray[Any]) -> memoryview:
    """Shares the memory of a contiguous array in this machine's byte order, and copies any other."""
    import numpy as np

    return np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1).view(np.uint8).data
