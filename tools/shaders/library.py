"""As much of libplait as running a shader takes, through ctypes."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SCALARS = ("", "bool", "u32", "i32", "f32", "u64", "i64", "f64", "f16", "bf16", "u8", "i8")
ACCESSES = ("read", "read_write", "uniform")
LANGUAGES = ("ir", "cuda", "c", "wgsl")
PUSH_CONSTANT_GROUP = 2**32 - 1
FINDING_KINDS = {1: "race", 2: "index", 4: "barrier"}

Groups = tuple[int, int, int]


def structure(*fields: tuple[str, Any]) -> Any:
    return type("Struct", (Structure,), {"_fields_": fields})


def list_of(name: str, item: Any) -> tuple[tuple[str, Any], ...]:
    return (name, POINTER(POINTER(item))), (f"{name}_count", c_size_t)


def items(owner: Any, name: str) -> list[Any]:
    return [getattr(owner, name)[i].contents for i in range(getattr(owner, f"{name}_count"))]


# The structs of include/plait/. Those that plait fills may stop short.
# fmt: off
CMember = structure(("name", c_char_p), ("type", c_void_p), ("offset", c_uint64))
CType = structure(("kind", c_int), ("scalar", c_int), ("name", c_char_p), ("size", c_uint64), ("align", c_uint32),
                  ("runtime_sized", c_bool), ("count", c_uint32), ("element", c_void_p), ("stride", c_uint64),
                  ("members", POINTER(POINTER(CMember))))
CBindingInfo = structure(("name", c_char_p), ("group", c_uint32), ("binding", c_uint32), ("access", c_int),
                         ("type", c_void_p), ("used", c_bool))
COverrideInfo = structure(("name", c_char_p), ("type", c_int), ("has_id", c_bool), ("id", c_uint32),
                          ("required", c_bool))
CEntryInfo = structure(("name", c_char_p))
CSourceInfo = structure(*list_of("entries", CEntryInfo), *list_of("overrides", COverrideInfo),
                        *list_of("bindings", CBindingInfo))
CKernelInfo = structure(("name", c_char_p), ("workgroup_size", c_uint32 * 3), ("workgroup_bytes", c_uint64),
                        *list_of("bindings", CBindingInfo))
COverride = structure(("name", c_char_p), ("value", c_double), ("reserved", c_uint64 * 2))
CKernelDesc = structure(("wgsl", c_char_p), ("wgsl_size", c_size_t), ("builder", c_void_p), ("cuda", c_void_p),
                        ("name", c_char_p), ("entry", c_char_p), ("overrides", POINTER(COverride)),
                        ("override_count", c_size_t), ("rest", c_uint64 * 10))
CBinding = structure(("name", c_char_p), ("location", c_uint32 * 3), ("buffer", c_uint64), ("input", c_void_p),
                     ("output", c_void_p), ("size", c_uint64), ("rest", c_uint64 * 7))
CDispatchDesc = structure(("kernel", c_uint64), ("source", c_void_p), ("bindings", POINTER(CBinding)),
                          ("binding_count", c_size_t), ("grid_given", c_bool), ("grid", c_uint32 * 3),
                          ("indirect", c_uint64 * 2), ("timeout_ns", c_uint64), ("rest", c_uint64 * 12))
CFinding = structure(("kind", c_int), ("count", c_uint64), ("text", c_char_p), ("between", c_uint64 * 7),
                     ("is_same_value", c_bool))
CFindingList = structure(*list_of("findings", CFinding))
# fmt: on


class PlaitError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Layout:
    """A scalar; `count` of `element`, or with no count as many as fit; or members at their offsets."""

    scalar: str
    size: int
    align: int
    count: int
    stride: int
    element: Layout | None
    members: tuple[tuple[int, Layout], ...]

    @staticmethod
    def at(address: int) -> Layout:
        given = CType.from_address(address)
        members = [given.members[i].contents for i in range(given.count if given.members else 0)]
        return Layout(
            SCALARS[given.scalar],
            given.size,
            given.align,
            given.count,
            given.stride,
            Layout.at(given.element) if given.element else None,
            tuple((member.offset, Layout.at(member.type)) for member in members),
        )


@dataclass(frozen=True)
class Binding:
    name: str
    group: int
    number: int
    access: str
    layout: Layout


@dataclass(frozen=True)
class Kernel:
    """An entry point of a source, with values for its overrides."""

    name: str
    text: bytes
    entry: str | None = None
    overrides: tuple[tuple[str, float], ...] = ()

    def desc(self) -> Any:
        values = (COverride * len(self.overrides))(*(COverride(name.encode(), x) for name, x in self.overrides))
        entry = self.entry.encode() if self.entry else None
        name = self.name.encode()
        return byref(CKernelDesc(self.text, len(self.text), None, None, name, entry, values, len(values)))


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    is_same_value: bool

    def leaves_results_open(self) -> bool:
        return self.kind != "index" and not self.is_same_value


class Library:
    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        self.c.plait_last_error.restype = self.c.plait_status_name.restype = c_char_p

    def require(self, status: int) -> None:
        if status:
            message = self.c.plait_last_error().decode(errors="replace")
            raise PlaitError(self.c.plait_status_name(status).decode(), message)

    def kernels(self, name: str, text: bytes) -> list[Kernel]:
        """Validates the source, and gives its compute entry points. An override with no default is set to 1."""
        info = POINTER(CSourceInfo)()
        self.require(self.c.plait_source_check(Kernel(name, text).desc(), byref(info)))
        required = [each for each in items(info.contents, "overrides") if each.required]
        overrides = tuple((str(each.id) if each.has_id else each.name.decode(), 1.0) for each in required)
        kernels = [Kernel(name, text, each.name.decode(), overrides) for each in items(info.contents, "entries")]
        self.c.plait_source_info_free(info)
        return kernels

    def emit(self, kernel: Kernel, language: str) -> bytes:
        text = c_void_p()
        self.require(self.c.plait_source_emit(kernel.desc(), LANGUAGES.index(language), byref(text)))
        copy = ctypes.string_at(text)
        self.c.plait_text_free(text)
        return copy


class Device:
    def __init__(self, library: Library, name: str) -> None:
        self.library, self.name = library, name
        self.handle = c_void_p()
        library.require(library.c.plait_device_open(name.encode(), byref(self.handle)))

    def enable_findings(self) -> None:
        self.library.require(self.library.c.plait_findings_enable(self.handle, sum(FINDING_KINDS)))

    def take_findings(self) -> list[Finding]:
        c, taken = self.library.c, POINTER(CFindingList)()
        self.library.require(c.plait_findings_take(self.handle, byref(taken)))
        findings = [
            Finding(FINDING_KINDS[each.kind], each.text.decode(errors="replace"), each.is_same_value)
            for each in items(taken.contents, "findings")
        ]
        c.plait_finding_list_free(taken)
        return findings

    def compile(self, kernel: Kernel) -> list[Binding]:
        """Gives the bindings that the kernel uses."""
        c, held, info = self.library.c, c_uint64(), POINTER(CKernelInfo)()
        self.library.require(c.plait_kernel_create(self.handle, kernel.desc(), byref(held)))
        self.library.require(c.plait_kernel_get_info(self.handle, held, byref(info)))
        bindings = [
            Binding(each.name.decode(), each.group, each.binding, ACCESSES[each.access], Layout.at(each.type))
            for each in items(info.contents, "bindings")
            if each.used
        ]
        self.library.require(c.plait_kernel_free(self.handle, held))
        return bindings

    def run(self, kernel: Kernel, inputs: dict[Binding, bytes], groups: Groups, seconds: float) -> dict[Binding, bytes]:
        """Gives what the read_write bindings then hold. There must be one."""
        c, held = self.library.c, c_uint64()
        memory = {binding: ctypes.create_string_buffer(data, len(data)) for binding, data in inputs.items()}
        bindings = (CBinding * len(memory))()
        for bound, (binding, block) in zip(bindings, memory.items()):
            bound.name, bound.input, bound.size = binding.name.encode(), ctypes.addressof(block), len(block)
            bound.output = bound.input if binding.access == "read_write" else None
        self.library.require(c.plait_kernel_create(self.handle, kernel.desc(), byref(held)))
        desc = CDispatchDesc(held, None, bindings, len(bindings), True, groups, (0, 0), int(seconds * 1e9))
        try:
            self.library.require(c.plait_run(self.handle, byref(desc)))
        except PlaitError as error:
            if error.kind == "timeout" and c.plait_cancel(self.handle) == 0:
                c.plait_wait(self.handle, c_uint64(-1))
            raise
        finally:
            c.plait_kernel_free(self.handle, held)
        return {binding: block.raw for binding, block in memory.items() if binding.access == "read_write"}
