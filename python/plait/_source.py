"""Describing a kernel's source, and what needs no device: checking it and translating it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar, overload

from plait import _core
from plait._constants import ACCESSES, enum, names_of
from plait._errors import ArgumentError, Diagnostic, Error, FileError, KernelWarning, choose, expect, records_of
from plait._items import items_of
from plait._layout import Type
from plait.builder import Builder, three_axes

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

T = TypeVar("T")
ACCESS_NAMES = names_of(ACCESSES)
LANGUAGES = enum("LANGUAGE")


class Binding(NamedTuple):
    """A buffer, a uniform or a push constant that a source declares, and whether its code uses and writes it."""

    name: str
    group: int
    binding: int
    access: str
    type: Type
    used: bool
    written: bool


class Entry(NamedTuple):
    """An entry point. An axis of its workgroup size is 0 where it needs an override that has no value."""

    name: str
    workgroup_size: tuple[int, int, int]


class Override(NamedTuple):
    """A WGSL `override`. It is `required` if it has no initialiser; `value` is None while that is unknown."""

    name: str
    type: str
    id: int | None
    required: bool
    value: float | None


class SourceInfo(NamedTuple):
    """What `check` found in a source: its declarations by name, and its warnings."""

    entries: dict[str, Entry]
    overrides: dict[str, Override]
    bindings: dict[str, Binding]
    warnings: list[Diagnostic]


class Cuda(NamedTuple):
    """A kernel in CUDA C, whose `extern "C" __global__` function is the `entry`. Nothing checks what it touches."""

    source: str
    parameters: Mapping[str, DTypeLike]
    """In order: "read" or "read_write" for a pointer, "tensor_map", or the type of a value."""
    block_size: int | Sequence[int] = 1
    shared_bytes: int = 0
    starts_early: bool = False
    """Programmatic dependent launch; plait/native.h says what the kernel must then do."""


Source: TypeAlias = str | bytes | os.PathLike[str] | Builder | Cuda
Overrides: TypeAlias = Mapping[str, float] | Mapping[int, float]


def tensor_map(
    parameter: int,
    type: int,
    sizes: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    steps: Sequence[int] = (1,) * 5,
    swizzle: int = 0,
    corners: tuple[Sequence[int], Sequence[int]] | None = None,
) -> bytes:
    """A TMA descriptor for a "tensor_map" parameter; see plait/native.h. With `corners` it is of the im2col kind."""
    lower, upper = corners or ((), ())
    lists = map(tuple, (sizes, strides, box, steps, lower, upper))
    return _core.tensor_map(parameter, type, swizzle, bool(corners), *lists)


def parameter_of(name: str, kind: DTypeLike) -> tuple[str, int, int, bool]:
    if isinstance(kind, str) and kind in ("read", "read_write"):
        return name, ACCESSES[kind], 0, False
    is_map = isinstance(kind, str) and kind == "tensor_map"
    return name, _core.UNIFORM, 0 if is_map else items_of(kind)[1], is_map


def code_of(source: Source) -> object:
    if isinstance(source, Builder):
        return source._capsule
    if isinstance(source, Cuda):
        parameters = tuple(parameter_of(name, kind) for name, kind in source.parameters.items())
        return source.source, parameters, three_axes(source.block_size), source.shared_bytes, source.starts_early
    if isinstance(source, os.PathLike):
        try:
            with open(source, "rb") as file:
                return file.read()
        except OSError as error:
            raise FileError(f"{error}. Fix: give the path of a WGSL file that you may read.") from error
    if isinstance(source, str) and source.endswith(".wgsl") and "\n" not in source and "{" not in source:
        raise ArgumentError(f"{source!r} is a file's name, and a str is a kernel's text. Fix: give a pathlib.Path.")
    if isinstance(source, str | bytes):
        return source.encode(errors="surrogatepass") if isinstance(source, str) else bytes(source)
    raise ArgumentError(f"{source!r:.80} is no source. Fix: give WGSL text, a pathlib.Path, a Builder or a Cuda.")


def compile_with(
    call: Callable[[object], T],
    source: Source,
    entry: str | None,
    overrides: Overrides | None,
    name: str | None,
    strict: bool,
) -> tuple[T, list[Diagnostic]]:
    """Gives `call` the source as the extension takes it. The diagnostics go with its result, or with its error."""
    if name is None and isinstance(source, os.PathLike):
        name = os.fsencode(source).decode(errors="replace")
    if name is None and isinstance(source, Builder):
        name = source._name
    expect("`entry`", entry or "", str, "a function's name, and any overrides as `overrides=`")
    expect("`overrides`", overrides or {}, Mapping, "a dict of numbers, by name")
    for key, value in (overrides or {}).items():
        if isinstance(value, Integral) and 2**53 < abs(int(value)) < 2**64 and float(value) != int(value):
            raise ArgumentError(
                f"override {key!r} is {value}, and an override holds whole numbers exactly only up to 2^53. "
                "Fix: give it in a uniform, or as a float if it may be rounded."
            )
    logs: list[bytes] = []
    values = tuple((str(key), value) for key, value in (overrides or {}).items())
    given = (code_of(source), name, entry, values, strict, logs)
    try:
        if not isinstance(source, Builder):
            return call(given), diagnostics_of(logs)
        with source._lock:
            return call(given), []
    except Error as error:
        error.diagnostics = diagnostics_of(logs)
        raise


def diagnostics_of(logs: list[bytes]) -> list[Diagnostic]:
    return [
        Diagnostic("error" if int(status) else "warning", int(line), int(column), message, fix, text)
        for status, line, column, message, fix, text in records_of(b"".join(logs), 6)
    ]


def emit_warnings(diagnostics: list[Diagnostic], stacklevel: int) -> None:
    for diagnostic in diagnostics:
        warnings.warn(diagnostic.text, KernelWarning, stacklevel + 1)


def bindings_of(described: list[tuple[Any, ...]]) -> dict[str, Binding]:
    return {
        name: Binding(name, group, number, ACCESS_NAMES[access], Type(type), used, written)
        for name, group, number, access, type, used, written in described
    }


def check(
    source: Source, overrides: Overrides | None = None, *, name: str | None = None, strict: bool = False
) -> SourceInfo:
    """Validates the whole source, and lists what it declares."""
    (entries, known, bindings), diagnostics = compile_with(_core.source_check, source, None, overrides, name, strict)
    return SourceInfo(
        {each[0]: Entry(*each) for each in entries},
        {each[0]: Override(*each) for each in known},
        bindings_of(bindings),
        diagnostics,
    )


@overload
def emit(
    source: Source,
    to: Literal["ir", "cuda", "c", "wgsl"],
    entry: str | None = None,
    overrides: Overrides | None = None,
    *,
    name: str | None = None,
) -> str: ...
@overload
def emit(
    source: Source,
    to: Literal["spirv"],
    entry: str | None = None,
    overrides: Overrides | None = None,
    *,
    name: str | None = None,
) -> bytes: ...
def emit(
    source: Source,
    to: Literal["ir", "cuda", "c", "wgsl", "spirv"],
    entry: str | None = None,
    overrides: Overrides | None = None,
    *,
    name: str | None = None,
) -> str | bytes:
    """Translates the kernel, after plait's passes, with no device. The code's form may change in any release."""
    language = choose("language", to, LANGUAGES)
    code, diagnostics = compile_with(
        lambda given: _core.source_emit(given, language), source, entry, overrides, name, False
    )
    emit_warnings(diagnostics, 2)
    return code if to == "spirv" else code.decode(errors="replace")
