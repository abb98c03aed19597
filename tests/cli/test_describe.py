"""`plait devices`, `check` and `emit`."""

import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from program import ROOT, devices, plait, refused


def test_devices_lists_each_back_end_as_present_or_as_missing_with_a_fix():
    listed = json.loads(plait("devices --json").stdout)
    shown = plait("devices").stdout
    present = {device["backend"] for device in listed["devices"]}
    missing = {entry["backend"] for entry in listed["missing"] if ":" not in entry["backend"]}
    assert present >= {name.split(":")[0] for name in devices()}
    assert present ^ missing == {folder.name for folder in (ROOT / "src/backends").iterdir() if folder.is_dir()}
    for device in listed["devices"]:
        assert f"{device['name']}: {device['description']}" in shown
        assert device["limits"]["max_workgroup_invocations"] >= 256
        assert "unknown" not in device["features"]
        assert {"component": "f16", "result": "f32", "m": 16, "n": 16, "k": 16} in device["subgroup_matrices"]
    assert shown.count("  matrices    f16 into f32 at ") == len(listed["devices"])
    for entry in listed["missing"]:
        assert "Fix:" in entry["reason"]
        assert f"{entry['backend']}: missing\n  {entry['reason']}" in shown


def test_a_back_end_that_lost_its_compiler_is_missing_and_the_json_stays_valid():
    env = {"PLAIT_CC": '/no/such "c\\c"\n\udcff', "PLAIT_CACHE_DIR": "cold"}  # a warm cache needs no compiler
    listed = json.loads(plait("devices --json", env=env).stdout)
    reasons = {entry["backend"]: entry["reason"] for entry in listed["missing"]}
    assert '/no/such "c\\c"' in reasons["cpu"]


def test_check_lists_entry_points_overrides_bindings_and_offsets():
    assert plait("check scale.wgsl").stdout.splitlines() == [
        "entry points",
        "  main: workgroup size 64 x 1 x 1",
        "overrides",
        "  bias: f32 = 0",
        "  @id(7) lanes: u32 = 64",
        "bindings",
        "  @group(0) @binding(0) var<storage, read> a: array<f32> (runtime-sized, stride 4)",
        "  @group(0) @binding(1) var<storage, read_write> out: array<f32> (runtime-sized, stride 4)",
        "  @group(1) @binding(0) var<uniform> params: Params (32 bytes)",
        "      offset 0    gain: f32 (4 bytes)",
        "      offset 16   shift: vec3<f32> (12 bytes)",
        "  @group(1) @binding(1) unused var<storage, read> spare: array<u32, 4> (16 bytes, stride 4)",
    ]


def test_check_gives_the_same_as_json_with_overrides_applied():
    checked = json.loads(plait("check scale.wgsl --json --set 7=32 --set bias=0.1").stdout)
    assert (checked["file"], checked["ok"], checked["diagnostics"]) == ("scale.wgsl", True, [])
    assert checked["entries"] == [{"name": "main", "workgroup_size": [32, 1, 1]}]
    assert checked["overrides"] == [
        {"name": "bias", "type": "f32", "id": None, "required": False, "value": 0.1},
        {"name": "lanes", "type": "u32", "id": 7, "required": False, "value": 32},
    ]
    assert [
        (b["name"], b["group"], b["binding"], b["access"], b["used"], b["written"]) for b in checked["bindings"]
    ] == [
        ("a", 0, 0, "read", True, False),
        ("out", 0, 1, "read_write", True, True),
        ("params", 1, 0, "uniform", True, False),
        ("spare", 1, 1, "read", False, False),
    ]
    members = checked["bindings"][2]["members"]
    assert [(m["name"], m["offset"], m["size"], m["align"]) for m in members] == [
        ("gain", 0, 4, 4),
        ("shift", 16, 12, 16),
    ]


def test_an_override_with_no_value_is_shown_and_asked_for():
    Path("open.wgsl").write_text(Path("scale.wgsl").read_text().replace("lanes: u32 = 64", "lanes: u32"))
    shown = plait("check open.wgsl").stdout
    assert "workgroup size ? x 1 x 1" in shown
    assert "lanes: u32 (needs --set)" in shown
    refused("emit open.wgsl --to ir", "lanes")


FAULTS = {"syntax": ("a[id.x] *", "a[id.x] /  ,"), "validation": ("params.gain", "params.gian")}


@pytest.mark.parametrize("line", ["check bad.wgsl", "emit bad.wgsl --to c", "run bad.wgsl"])
def test_a_source_error_gives_the_position_then_the_line_with_a_caret_once(line):
    Path("bad.wgsl").write_text(Path("scale.wgsl").read_text().replace("params.gain", "missing"))
    first, quoted, caret, fix = refused(line).splitlines()
    assert first.startswith("bad.wgsl:16:25: error: ")
    assert quoted.index("missing") == caret.index("^")
    assert fix.lstrip().startswith("Fix: ")


@pytest.mark.parametrize("kind", FAULTS)
def test_json_of_a_bad_source_tells_syntax_from_validation(kind):
    Path("bad.wgsl").write_text(Path("scale.wgsl").read_text().replace(*FAULTS[kind]))
    checked = json.loads(plait("check bad.wgsl --json", status=1).stdout)
    (diagnostic,) = checked["diagnostics"]
    assert checked["ok"] is False
    assert (diagnostic["severity"], diagnostic["kind"], diagnostic["line"]) == ("error", kind, 16)
    assert diagnostic["message"] in checked["error"]
    assert diagnostic["fix"] in checked["error"]


@given(st.binary(max_size=40).filter(lambda name: b"/" not in name and b"\0" not in name))
@example('"\\\n\t\x01%s%n größe 🧵'.encode())
@example(b"\xff\xc0\x80\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82")
def test_json_stays_valid_for_any_file_name(name):
    path = Path(os.fsdecode(b"x" + name))
    path.write_text("fn")
    checked = json.loads(plait("check --json", path, status=1).stdout.encode())
    assert checked["file"].replace("\ufffd", "") == "x" + name.decode(errors="replace").replace("\ufffd", "")


@pytest.mark.parametrize(
    ("language", "words"), [("ir", "kernel add"), ("cuda", "__global__"), ("c", "void "), ("wgsl", "@compute")]
)
def test_emit_prints_the_chosen_entry_point_in_each_language(language, words):
    code = plait(f"emit add.wgsl --to {language} --entry add").stdout
    assert words in code
    assert code.endswith("\n")
    assert code != plait(f"emit add.wgsl --to {language} --entry twice").stdout


def test_emit_writes_spirv_as_whole_words_and_not_to_a_terminal():
    with Path("add.spv").open("wb") as file:
        plait("emit add.wgsl --to spirv --entry add", stdout=file)
    module = Path("add.spv").read_bytes()
    assert module.startswith(bytes.fromhex("03022307"))
    assert module.endswith(bytes.fromhex("38000100"))  # OpFunctionEnd
    terminal = os.openpty()
    refused("emit add.wgsl --to spirv --entry add", "spirv-dis", status=2, stdout=terminal[1])
    for end in terminal:
        os.close(end)


def test_emitted_wgsl_is_valid():
    Path("again.wgsl").write_text(plait("emit scale.wgsl --to wgsl --set lanes=32").stdout)
    assert len(json.loads(plait("check again.wgsl --json").stdout)["entries"]) == 1


def test_emit_applies_overrides_and_reads_standard_input():
    code = plait("emit - --to ir --set lanes=0x20", input=Path("scale.wgsl").read_text()).stdout
    assert re.search(r"workgroup_size\(32, 1, 1\)", code)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check absent.wgsl", ["cannot read absent.wgsl", "No such file"]),
        ("check .", ["cannot read .", "Is a directory"]),
        ("check /dev/zero", ["16 MiB"]),
        ("check a.npy", ["a.npy"]),
        ("emit /dev/null --to c", ["no entry point"]),
        ("emit add.wgsl --to c", ["2 entry points", "twice, add"]),
        ("emit add.wgsl --to c --entry main", ["no entry point 'main'", "twice, add"]),
        ("check scale.wgsl --set width=4", ["no override 'width'", "bias, lanes"]),
        ("check add.wgsl --set width=4", ["no override 'width'", "--value"]),
        ("check scale.wgsl --set lanes=1.5", ["1.5 does not fit u32"]),
        ("check scale.wgsl --set lanes=-1", ["-1 does not fit u32"]),
        ("check scale.wgsl --set bias=1e39", ["1e39 does not fit f32"]),
        ("check scale.wgsl --set lanes=8 --set 7=16", ["lanes"]),
        ("emit scale.wgsl --to c --set lanes=0", ["scale.wgsl:14:"]),
    ],
)
def test_a_source_that_cannot_be_used_has_status_1(line, words):
    refused(line, *words)


def doubling_structs(levels):
    return "struct S0 { v: vec4u }" + "".join(f"struct S{i + 1} {{ a: S{i}, b: S{i} }}" for i in range(levels))


def test_the_listing_of_a_struct_that_doubles_at_each_level_ends():
    Path("deep.wgsl").write_text(doubling_structs(26) + "@group(0) @binding(0) var<storage> x: S26;")
    assert 100_000 < len(plait("check deep.wgsl").stdout.splitlines()) < 101_000
