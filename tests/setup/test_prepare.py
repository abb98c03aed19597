"""What set-up installs, with stand-ins for the programs that would do it."""

import os
import shlex
import shutil
from pathlib import Path

import prepare
import pytest


@pytest.fixture
def machine(monkeypatch):
    """machine(USER_ID, NAME=STATUS...) leaves only those programs on the PATH. Each logs its arguments to `log`."""

    def make(user_id, **programs):
        Path("bin").mkdir()
        Path("bin/env").symlink_to(shutil.which("env"))
        Path("log").touch()
        for name, status in programs.items():
            program = Path("bin", name.replace("_", "-"))
            program.write_text(f'#!/bin/sh\necho {program.name} "$@" >> log\nexit {status}\n')
            program.chmod(0o755)
        monkeypatch.setenv("PATH", os.path.abspath("bin"))
        monkeypatch.delenv("CC", raising=False)
        monkeypatch.setattr(os, "geteuid", lambda: user_id)

    return make


def installs():
    return [line for line in Path("log").read_text().splitlines() if "install" in line or "create" in line]


def test_root_installs_only_what_is_missing(machine):
    machine(0, apt_get=0, cc=1, cmake=0)
    prepare.GOALS["demo"]()
    assert installs() == ["apt-get -qq install -y --no-install-recommends libgif-dev libpng-dev"]


def test_with_nothing_missing_no_installer_runs(machine):
    machine(0, apt_get=0, cc=0, cmake=0)
    prepare.GOALS["demo"]()
    assert "apt-get" not in Path("log").read_text()


def test_the_mpi_that_the_tests_run_on_is_seen_to_be_there():
    assert prepare.PROBES["libopenmpi-dev"]()


@pytest.mark.parametrize(("user_id", "programs"), [(1000, {"apt_get": 0, "sudo": 1}), (1000, {"apt_get": 0}), (0, {})])
def test_without_the_right_or_without_apt_it_prints_the_one_line(machine, user_id, programs):
    machine(user_id, cc=1, **programs)
    with pytest.raises(SystemExit, match=r"Fix: .*\n\n    sudo apt-get install cmake libgif-dev libpng-dev\n"):
        prepare.GOALS["demo"]()
    assert not installs()


def test_an_installer_that_fails_stops_set_up(machine):
    machine(0, apt_get=100)
    with pytest.raises(SystemExit, match=r"apt-get -qq update` failed\. Fix: "):
        prepare.GOALS["build"]()


@pytest.mark.parametrize(("programs", "package"), [({"micromamba": 0}, "mesa-lavapipe"), ({}, "mesa-vulkan-drivers")])
def test_lavapipe_comes_from_conda_forge_or_else_from_debian(machine, monkeypatch, programs, package):
    machine(0, apt_get=0, **programs)
    monkeypatch.setattr(prepare, "MESA", Path("mesa"))
    monkeypatch.setitem(prepare.PROBES, "mesa-vulkan-drivers", lambda: False)
    prepare.provide_lavapipe()
    (line,) = installs()
    assert package in line.split()


@pytest.mark.parametrize(
    ("programs", "package"), [({"micromamba": 0}, "vulkan-validation-layers"), ({}, "vulkan-validationlayers")]
)
def test_the_vulkan_tools_come_from_conda_forge_or_else_from_debian(machine, monkeypatch, programs, package):
    machine(0, apt_get=0, cc=1, **programs)
    monkeypatch.setattr(prepare, "VULKAN", Path("vulkan"))
    monkeypatch.setitem(prepare.PROBES, "vulkan-validationlayers", lambda: False)
    prepare.provide_vulkan_tools()
    (line,) = installs()
    assert {package, "spirv-tools", "spirv-headers"} <= set(line.split())


@pytest.mark.parametrize("wheel", ["nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc>=13.4"])
def test_a_gpu_gets_the_nvrtc_that_the_library_asks_for(wheel):
    reason = f"NVRTC is missing. Fix: `pip install {shlex.quote(wheel)}` in the active virtual environment."
    missing = [{"backend": "cuda", "reason": reason}]
    assert prepare.wheels_for_gpu([{"is_gpu": False}], missing) == [wheel]


def test_with_no_gpu_nothing_is_fetched_for_one():
    missing = [{"backend": "cuda", "reason": "NVIDIA's driver is not installed. Fix: install it."}]
    assert prepare.wheels_for_gpu([{"is_gpu": False}], missing) == []
