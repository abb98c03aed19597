"""A copy of a warm cache folder serves a machine that has no compiler."""

import contextlib
import json
import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from program import ROOT, devices, fake_driver, python

LEVEL, OTHER_LEVEL = {"x86_64": ("x86-64-v2", "x86-64"), "aarch64": ("armv8-a", "native")}[platform.machine()]
NO_COMPILER = {"PATH": "/nowhere", "PLAIT_NVRTC": "/nowhere/libnvrtc.so.13"}
DOUBLE = """
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn twice(@builtin(global_invocation_id) id: vec3u) { y[id.x] = 2 * x[id.x]; }
"""


def run(device, settings, source=DOUBLE, file="double.wgsl", status=0):
    Path(file).write_text(source)
    is_fake = device == "cuda" and "cuda" not in devices()
    env = (fake_driver() if is_fake else {}) | {name: str(value) for name, value in settings.items()}
    return python(ROOT / "tests/python/served_by_cache.py", device, file, *["fake"] * is_fake, env=env, status=status)


def work(*arguments, **options):
    return json.loads(run(*arguments, **options).stdout)


def refusal(*arguments, **options):
    return run(*arguments, status=1, **options).stderr.splitlines()[-1]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A read-only copy of a cache that both devices have filled. The original is gone."""
    root = tmp_path_factory.mktemp("warm")
    settings = {"PLAIT_CACHE_DIR": root / "first", "PLAIT_CPU": LEVEL, "PLAIT_THREADS": 3}
    with contextlib.chdir(root):
        for device in ("cpu", "cuda"):
            assert work(device, settings)["compiles"] >= 4
    copy = shutil.copytree(root / "first", root / "copy", copy_function=shutil.copyfile)
    shutil.rmtree(root / "first")
    for path in [*copy.iterdir(), copy]:
        path.chmod(0o555 if path.is_dir() else 0o444)
    return copy


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_kernels_ops_and_recordings_run_from_a_read_only_copy_even_if_the_source_has_moved(warm, device):
    before = contents(warm)
    settings = NO_COMPILER | {"PLAIT_CACHE_DIR": warm, "PLAIT_CPU": LEVEL, "PLAIT_THREADS": 5}
    report = work(device, settings, source=f"// A new first line.\n{DOUBLE}", file="moved.wgsl")
    assert (report["device"], report["compiles"]) == (device, 0)
    assert "no compiler" in report["version"]
    assert contents(warm) == before


def test_without_plait_cpu_the_level_is_the_one_that_the_cache_has(warm):
    report = work("cpu", NO_COMPILER | {"PLAIT_CACHE_DIR": warm})
    assert report["compiles"] == 0
    assert report["version"].endswith(f"for {LEVEL}")


@pytest.mark.parametrize(("device", "fix"), [("cpu", "install gcc or clang"), ("cuda", "set it to the path of")])
def test_a_miss_names_the_kernel_the_folder_and_both_fixes(warm, device, fix):
    message = refusal(device, NO_COMPILER | {"PLAIT_CACHE_DIR": warm}, source=DOUBLE.replace("2 *", "3 *"))
    for part in ("double.wgsl", "'twice'", str(warm), f"Fix: {fix}", "copy that machine's cache folder"):
        assert part in message


def test_the_binaries_of_one_level_do_not_serve_another(warm):
    message = refusal("cpu", NO_COMPILER | {"PLAIT_CACHE_DIR": warm, "PLAIT_CPU": OTHER_LEVEL})
    assert f"'twice' for architecture {OTHER_LEVEL}," in message


@pytest.mark.parametrize(("device", "cause"), [("cpu", "no C compiler"), ("cuda", "PLAIT_NVRTC is")])
def test_with_neither_a_compiler_nor_a_warm_cache_the_device_does_not_open(tmp_path, device, cause):
    message = refusal(device, NO_COMPILER | {"PLAIT_CACHE_DIR": tmp_path / "cold"})
    assert "NoDeviceError" in message
    assert cause in message
    assert f"'{tmp_path / 'cold'}' has no usable binary" in message


def test_a_cache_that_others_may_write_is_refused_with_a_fix_that_works(warm, tmp_path):
    copy = shutil.copytree(warm, tmp_path / "shared")
    copy.chmod(0o777)
    settings = NO_COMPILER | {"PLAIT_CACHE_DIR": copy}
    assert "`chmod -R a+rX,go-w`" in refusal("cpu", settings)
    subprocess.run(["chmod", "-R", "a+rX,go-w", copy], check=True)
    assert work("cpu", settings)["compiles"] == 0


def test_an_entry_that_is_not_trusted_is_told_from_one_that_is_missing(warm, tmp_path):
    copy = shutil.copytree(warm, tmp_path / "shared")
    entry = next(file for file in copy.iterdir() if b"host library" in file.read_bytes())
    entry.chmod(0o666)
    assert "`chmod -R a+rX,go-w`" in refusal("cpu", NO_COMPILER | {"PLAIT_CACHE_DIR": copy})


def test_a_stray_entry_of_a_better_level_does_not_hide_a_warm_cache(warm, tmp_path):
    copy = shutil.copytree(warm, tmp_path / "mixed")
    copy.chmod(0o700)
    (copy / "ledger.plait").chmod(0o600)
    python("import plait; plait.open('cpu').zeros(3, 'f32').sum().item()", env={"PLAIT_CACHE_DIR": copy})
    assert len(contents(copy)) > len(contents(warm))
    assert work("cpu", NO_COMPILER | {"PLAIT_CACHE_DIR": copy})["compiles"] == 0


def test_auto_takes_a_device_with_no_compiler_only_from_a_folder_that_was_named(warm, tmp_path):
    shutil.copytree(warm, tmp_path / "plait")
    settings = fake_driver() | NO_COMPILER | {"PLAIT_DEVICE": "", "PLAIT_WGPU": "/nowhere", "XDG_CACHE_HOME": tmp_path}
    settings["PLAIT_VULKAN"] = "/nowhere"
    for folder, expected in [("", "reference"), (warm, "cuda")]:
        opened = python("import plait; print(plait.open('auto').name)", env=settings | {"PLAIT_CACHE_DIR": folder})
        assert opened.stdout.strip() == expected
