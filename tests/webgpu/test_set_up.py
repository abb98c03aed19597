"""What `plait devices` tells a user whose WebGPU set-up is broken, and that software never passes for a GPU."""

import ctypes.util
import json
import os
import shutil
from pathlib import Path

import pytest
from program import BUILD, ROOT, call, plait, refused

WHEEL = "lib/python3*/site-packages/wgpu/resources/libwgpu_native-release.so"


def listed(program=BUILD / "plait", **env):
    return json.loads(call(program, "devices", "--json", env=env).stdout)


def reason(**options):
    (text,) = [entry["reason"] for entry in listed(**options)["missing"] if entry["backend"] == "webgpu"]
    assert "Fix: " in text
    return text


def library(path, source):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    call("cc", "-shared", "-fPIC", "-xc", "-", "-o", path, input=source)
    return str(Path(path).resolve())


@pytest.fixture
def stranger(tmp_path):
    """The program and its library, away from the .deps/ of their tree and from any environment."""
    folder = tmp_path / "far" / "away"
    folder.mkdir(parents=True)
    for file in [BUILD / "plait", *BUILD.glob("libplait.so*")]:
        shutil.copy(file, folder)
    settings = {"LD_LIBRARY_PATH": str(folder), "VIRTUAL_ENV": "", "CONDA_PREFIX": "", "PLAIT_WGPU": ""}
    return {"program": folder / "plait", "PLAIT_VULKAN": "", **settings}


def real_wgpu():
    return os.environ.get("PLAIT_WGPU") or str(next((ROOT / ".deps/venv").glob(WHEEL)))


@pytest.mark.skipif(bool(ctypes.util.find_library("wgpu_native")), reason="the system has a wgpu-native")
def test_a_missing_wgpu_native_names_the_wheel(stranger):
    assert "pip install 'wgpu>=0.32'" in reason(**stranger)


@pytest.mark.parametrize("version", ["27.0.4.0", "29.0.0.0"])
def test_a_release_before_the_stable_header_is_named_and_never_used(version):
    number = int.from_bytes(bytes(map(int, version.split("."))))
    other = library("other.so", f"unsigned wgpuGetVersion(void) {{ return {number}; }}")
    text = reason(PLAIT_WGPU=other)
    assert "needs wgpu-native 29.0.1.1 or later" in text
    assert f"'{other}' is version {version}" in text
    assert "pip install 'wgpu>=0.32'" in text


def test_an_older_release_in_the_environment_is_passed_over_for_a_newer_one(stranger):
    library("old/lib/libwgpu_native.so", "unsigned wgpuGetVersion(void) { return 0x1B000400; }")
    Path("new/lib").mkdir(parents=True)
    Path("new/lib/libwgpu_native.so").symlink_to(real_wgpu())
    assert "is version 27.0.4" in reason(**{**stranger, "VIRTUAL_ENV": "old"})
    assert "27.0.4" not in str(listed(**{**stranger, "VIRTUAL_ENV": "old", "CONDA_PREFIX": "new"}))


def later_release(*options, without=()):
    """The real library as version 31, behind later/release.c with these macros, and with these calls renamed away."""
    real = Path(real_wgpu())
    contents = real.read_bytes()
    for name in without:
        assert f"\0{name}\0".encode() in contents
        contents = contents.replace(f"\0{name}\0".encode(), f"\0{name.upper()}\0".encode())
    Path("real.so").write_bytes(contents)
    source = ROOT / "tests/webgpu/later/release.c"
    linked = ("-Wl,--no-as-needed", Path("real.so").resolve(), "-ldl")
    call("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *options, f"-I{ROOT}/src", source, "-o", "later.so", *linked)
    return {"PLAIT_WGPU": str(Path("later.so").resolve())}


def assert_it_conforms(env, *checks):
    for only in checks:
        assert " 0 failed, 0 refused" in plait("conform --device webgpu --only", only, env=env).stdout


def test_a_later_release_is_taken_with_every_feature_and_is_given_nothing_of_ours_from_wgpu_h():
    env = later_release()
    ours, later = (next(x for x in listed(**each)["devices"] if x["backend"] == "webgpu") for each in ({}, env))
    assert later["version"].startswith("wgpu-native 31.0.0.0")
    assert later | {"version": ours["version"]} == ours
    assert_it_conforms(env, "library/cumsum", "op/add")


def test_a_later_release_may_drop_the_calls_of_wgpu_h():
    dropped = ("wgpuInstanceEnumerateAdapters", "wgpuDevicePoll", "wgpuQueueGetTimestampPeriod")
    assert_it_conforms(later_release(without=dropped), "library/cumsum", "op/add")


@pytest.mark.parametrize("meaning", ["ANOTHER_FEATURE", "A_REFUSED_FEATURE"])
def test_a_feature_whose_number_has_another_meaning_in_a_later_release_is_refused_by_name(meaning):
    env = later_release(f"-DEXTENSIONS_MEAN={meaning}")
    assert_it_conforms(env, "library/cumsum", "op/add/f32")
    Path("wide.wgsl").write_text(
        "@group(0) @binding(0) var<storage, read_write> x: array<f64>;"
        "@compute @workgroup_size(1) fn main() { x[0] += 1; }"
    )
    refused("run wide.wgsl --zeros x=1 --out x=x.npy --device webgpu", "f64", "lacks", env=env)


def test_a_later_release_without_a_call_of_webgpu_h_is_named():
    assert "wgpuQueueSubmit" in reason(**later_release(without=["wgpuQueueSubmit"]))


def test_a_file_that_is_not_wgpu_native_is_named():
    assert "nowhere.so" in reason(PLAIT_WGPU="/nowhere.so")
    assert "wgpuGetVersion" in reason(PLAIT_WGPU=library("empty.so", "int nothing;"))


def test_a_missing_vulkan_loader_names_its_package(stranger):
    (stranger["program"].parent / "libvulkan.so.1").write_text("it hides the system's")
    text = reason(**{**stranger, "PLAIT_WGPU": real_wgpu()})
    assert "the Vulkan loader is not installed" in text
    assert "libvulkan1" in text


def test_a_loader_with_no_driver_says_so():
    assert "finds no driver" in reason(VK_DRIVER_FILES="/nowhere.json", VK_ICD_FILENAMES="/nowhere.json")


def test_a_software_adapter_is_marked_listed_last_and_never_chosen():
    devices = listed()["devices"]
    software = [device for device in devices if device["backend"] == "webgpu" and not device["is_gpu"]]
    if not software:
        pytest.skip("every adapter here is a GPU")
    assert all("in software" in device["description"] for device in software)
    assert devices[-len(software) :] == software
    if not any(device["is_gpu"] for device in devices):
        line = f"run {ROOT}/examples/squares.wgsl --value scale=1 --zeros out=4 --out out=out.npy --device"
        refused(f"{line} gpu", "in software is not a GPU")
        assert "cpu" in plait(f"{line} auto", env={"PLAIT_DEVICE": ""}).stderr
