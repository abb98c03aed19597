"""What `plait devices` tells a user whose Vulkan set-up is broken, and that software never passes for a GPU."""

import json
import shutil
from pathlib import Path

import pytest
from program import BUILD, ROOT, call, devices, plait, refused

pytestmark = pytest.mark.skipif("vulkan" not in devices(), reason="vulkan is not among the devices under test")
SQUARES = f"run {ROOT}/examples/squares.wgsl --value scale=1 --zeros out=4 --out out=out.npy --device"


def listed(program=BUILD / "plait", **env):
    return json.loads(call(program, "devices", "--json", env=env).stdout)


def reason(**options):
    (text,) = [entry["reason"] for entry in listed(**options)["missing"] if entry["backend"] == "vulkan"]
    assert "Fix: " in text
    return text


def library(source):
    call("cc", "-shared", "-fPIC", "-xc", "-", "-o", "loader.so", input=source)
    return str(Path("loader.so").resolve())


def has_gpu():
    return any(device["is_gpu"] for device in listed()["devices"])


def test_a_missing_loader_names_its_package(tmp_path):
    folder = tmp_path / "far" / "away"  # from the .deps/ of the program's tree
    folder.mkdir(parents=True)
    for file in [BUILD / "plait", *BUILD.glob("libplait.so*")]:
        shutil.copy(file, folder)
    (folder / "libvulkan.so.1").write_text("it hides the system's")
    text = reason(
        program=folder / "plait", LD_LIBRARY_PATH=str(folder), PLAIT_VULKAN="", VULKAN_SDK="", CONDA_PREFIX=""
    )
    assert "the Vulkan loader is not installed" in text
    assert "libvulkan1" in text


def test_a_file_that_is_no_loader_is_named():
    assert "nowhere.so" in reason(PLAIT_VULKAN="/nowhere.so")
    assert "vkGetInstanceProcAddr" in reason(PLAIT_VULKAN=library("int nothing;"))


def test_a_loader_that_is_too_old_says_so():
    assert "of version 1.0" in reason(PLAIT_VULKAN=library("void *vkGetInstanceProcAddr(void) { return 0; }"))


def test_a_loader_with_no_driver_says_so():
    hidden = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], "/nowhere.json")
    assert "finds no driver" in reason(PLAIT_VULKAN="", **hidden)


def test_a_lavapipe_that_ends_loops_early_is_refused_by_name():
    if has_gpu():
        pytest.skip("lavapipe is not the first device here")
    assert "this lavapipe (Vulkan" in reason(PLAIT_TEST_VULKAN="truncating")
    refused(f"{SQUARES} vulkan", "would give wrong results", env={"PLAIT_TEST_VULKAN": "truncating"})


def test_a_device_that_cannot_be_used_is_explained_beside_one_that_can():
    found = listed(PLAIT_TEST_VULKAN="second")
    usable = [device["name"] for device in found["devices"] if device["backend"] == "vulkan"]
    (entry,) = [entry for entry in found["missing"] if "an old GPU" in entry["reason"]]
    assert usable[0] == "vulkan"
    assert entry["backend"] not in usable
    refused(f"{SQUARES} {entry['backend']}", "offers Vulkan 1.1", env={"PLAIT_TEST_VULKAN": "second"})


def test_a_driver_in_software_is_marked_and_opens_only_by_name():
    if has_gpu():
        pytest.skip("there is a GPU here")
    names = {device["name"]: device["description"] for device in listed()["devices"]}
    assert "in software" in names["vulkan"]
    assert list(names)[:3] == ["cpu", "reference", "vulkan"]
    text = refused(f"{SQUARES} gpu", "in software is not a GPU")
    assert text.index("cuda: ") < text.index("vulkan: ") < text.index("webgpu: ")
    assert "cpu" in plait(f"{SQUARES} auto", env={"PLAIT_DEVICE": ""}).stderr
    plait(f"{SQUARES} vulkan")
