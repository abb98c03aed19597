"""Installs what a goal of the Makefile needs and this machine lacks.

Python packages, lavapipe and the Vulkan tools go into .deps/. System packages come from Debian, if we are root or sudo
asks for no password; otherwise this prints the line to run. With nothing missing it is quick and uses no network.
"""

from __future__ import annotations

import argparse
import ctypes.util
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".deps" / "venv"
MESA = ROOT / ".deps" / "mesa"
VULKAN = ROOT / ".deps" / "vulkan"
NVRTC = ROOT / ".deps" / "nvrtc"
ZIG = ROOT / ".deps" / "zig"

WGPU = "wgpu==0.33.*"  # holds wgpu-native 29.0.1.1, whose wgpu.h the tests hold our declarations against
# The ends of the range that the manual names. Each has a folder of its own, where only the tests look.
NVRTC_RELEASES = {"oldest": "nvidia-cuda-nvrtc-cu12==12.0.76", "newest": "nvidia-cuda-nvrtc==13.5.*"}
TEST_WHEELS = ("pytest>=8", "numpy>=1.24", "ml_dtypes", "pillow", "hypothesis>=6", "mpi4py>=4.1", WGPU)
PICTURE_PACKAGES = ("libgif-dev", "libpng-dev")
MPICH_PACKAGES = ("mpich", "libmpich-dev")  # Debian ranks them below Open MPI, which keeps `mpicc` and `mpirun`
# The validation layer, spirv-val, Khronos's headers, and glslang for the benchmarks' peer.
CONDA_VULKAN_TOOLS = ("vulkan-validation-layers", "spirv-tools", "libvulkan-headers", "spirv-headers", "glslang")
DEBIAN_VULKAN_TOOLS = ("vulkan-validationlayers", "spirv-tools", "libvulkan-dev", "spirv-headers", "glslang-tools")
PYTHON_PACKAGES = ("python3-dev", "python3-venv")
LONG_TEST_WHEELS = ("torch", "transformers", "huggingface_hub", "safetensors", "tokenizers", "jinja2")
ZIG_WHEEL = "ziglang==0.17.1"  # pinned, since each release brings a Clang with new warnings
LINT_WHEELS = ("ruff==0.17.*", "mypy==2.4.*")  # pinned, since each release finds more to say


def run(*command: str | Path) -> None:
    """Shows the command and runs it."""
    line = shlex.join(map(str, command))
    print(f"+ {line}", flush=True)
    if subprocess.run(command, check=False, stdin=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"error: `{line}` failed. Fix: correct what it reports above, often the network, and run make again.")


def succeeds(*command: str, given: str = "") -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, check=False, input=given, text=True, capture_output=True).returncode == 0


def has_header(name: str, compiler: str = "") -> bool:
    command = shlex.split(compiler or os.environ.get("CC") or "cc")
    # Given nothing but flags, mpicc leaves its own out.
    return succeeds(*command, "-E", "-x", "c", "-", given=f"#include <{name}>\n")


def has_lavapipe() -> bool:
    return bool(ctypes.util.find_library("vulkan")) and any(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))


def has_libfuzzer() -> bool:
    target = "int LLVMFuzzerTestOneInput(void) { return 0; }\n"
    return succeeds("clang", "-fsanitize=address,fuzzer", "-xc", "-", "-o", os.devnull, given=target)


# How to see that a package's contents are here, however they came. One that is not listed is named after its program.
PROBES: dict[str, Callable[[], bool]] = {
    "glslang-tools": lambda: bool(shutil.which("glslangValidator")),
    "libc6-arm64-cross": lambda: Path("/usr/aarch64-linux-gnu/lib/ld-linux-aarch64.so.1").exists(),
    "libclang-rt-dev": has_libfuzzer,
    "libcmocka-dev": lambda: has_header("cmocka.h") or (ROOT / ".deps/cmocka/include/cmocka.h").exists(),
    "libopenblas0-pthread": lambda: bool(ctypes.util.find_library("openblas")),
    "llvm": lambda: bool(shutil.which("llvm-symbolizer")),  # which names the lines of a finding
    "libgif-dev": lambda: has_header("gif_lib.h"),
    "libmpich-dev": lambda: succeeds("pkg-config", "--exists", "mpich"),
    "libopenmpi-dev": lambda: bool(shutil.which("mpirun")) and has_header("mpi.h", "mpicc"),
    "libpng-dev": lambda: has_header("png.h"),
    "libvulkan-dev": lambda: has_header("vulkan/vulkan_core.h"),
    "mesa-vulkan-drivers": has_lavapipe,
    "mpich": lambda: bool(shutil.which("mpirun.mpich")),
    "musl": lambda: Path("/lib/ld-musl-x86_64.so.1").exists(),
    "ninja-build": lambda: bool(shutil.which("ninja")),
    "python3-dev": lambda: Path(sysconfig.get_path("include"), "Python.h").exists(),
    "python3-venv": lambda: (VENV / "bin/pip").exists() or bool(importlib.util.find_spec("ensurepip")),
    "qemu-user": lambda: bool(shutil.which("qemu-aarch64")),
    "spirv-headers": lambda: has_header("spirv/unified1/spirv.h"),
    "spirv-tools": lambda: bool(shutil.which("spirv-val")),
    "vulkan-validationlayers": lambda: bool(ctypes.util.find_library("VkLayer_khronos_validation")),
}


def provide_system(*packages: str) -> None:
    missing = [name for name in packages if not (PROBES[name]() if name in PROBES else shutil.which(name))]
    if not missing:
        return
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if not shutil.which("apt-get") or (as_root and not succeeds(*as_root, "true")):
        sys.exit(
            "error: some system packages are missing. Fix: run this, or its like for your system, and then make again:"
            f"\n\n    sudo apt-get install {' '.join(missing)}\n"
        )
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    run(*apt, "update")
    run(*apt, "install", "-y", "--no-install-recommends", *missing)


def provide_wheels(*requirements: str) -> None:
    record = VENV / "requirements.txt"
    if not (VENV / "bin/python").exists() or not (VENV / "bin/pip").exists():  # or cut short, or its Python is gone
        provide_system("python3-venv")
        run(sys.executable, "-m", "venv", "--clear", VENV)
    present = record.read_text().splitlines() if record.exists() else []
    missing = [requirement for requirement in requirements if requirement not in present]
    if missing:
        run(VENV / "bin/python", "-m", "pip", "install", "--quiet", *missing)
        record.write_text("".join(f"{line}\n" for line in present + missing))


def provide_wheel_apart(folder: Path, requirement: str) -> None:
    """Installs one wheel in a folder of its own, outside the virtual environment."""
    record = folder / "requirements.txt"
    if not record.exists() or record.read_text() != requirement:
        provide_wheels()  # for its pip
        shutil.rmtree(folder, ignore_errors=True)
        run(VENV / "bin/python", "-m", "pip", "install", "--quiet", "--target", folder, requirement)
        record.write_text(requirement)


def provide_lavapipe() -> None:
    """Prefers conda-forge's, since Debian 12's ends a kernel's loops after 65,535 iterations."""
    if any(MESA.glob("share/vulkan/icd.d/lvp_icd*.json")):
        return
    if shutil.which("micromamba"):
        run("micromamba", "create", "-qy", "-p", MESA, "-c", "conda-forge", "mesa-lavapipe", "libvulkan-loader")
    else:
        provide_system("mesa-vulkan-drivers")


def provide_vulkan_tools() -> None:
    """Prefers conda-forge's, since Debian 12's are older than cooperative matrices."""
    if all(any(VULKAN.glob(f"conda-meta/{name}-[0-9]*.json")) for name in CONDA_VULKAN_TOOLS):
        return
    if shutil.which("micromamba"):
        run("micromamba", "create", "-qy", "-p", VULKAN, "-c", "conda-forge", *CONDA_VULKAN_TOOLS)
    else:
        provide_system(*DEBIAN_VULKAN_TOOLS)


def prepare_bench() -> None:
    provide_system("libopenblas0-pthread")  # the peer of cpu's matmul
    provide_vulkan_tools()


def wheels_for_gpu(devices: Sequence[dict[str, object]], missing: Sequence[dict[str, str]]) -> list[str]:
    """What would open a GPU that `plait devices --json` does not list yet."""
    reasons = {entry["backend"]: entry["reason"] for entry in missing}
    # The library knows which NVRTC suits the driver and the GPU, and names it.
    nvrtc = re.findall(r"`pip install '?(nvidia-cuda-nvrtc(?:-cu12)?(?:>=[0-9.]+)?)'?`", reasons.get("cuda", ""))
    if nvrtc or any(device["is_gpu"] for device in devices):
        return nvrtc
    may_have_vulkan_gpu = ctypes.util.find_library("vulkan") and any(Path("/dev/dri").glob("renderD*"))
    return [WGPU] if "webgpu" in reasons and may_have_vulkan_gpu else []


def prepare_gpu() -> None:
    listed = json.loads(subprocess.check_output([ROOT / "build/plait", "devices", "--json"]))
    wheels = wheels_for_gpu(listed["devices"], listed["missing"])
    if wheels:
        provide_wheels(*wheels)


def prepare_tests() -> None:
    libraries = ("libcmocka-dev", "libopenmpi-dev", *MPICH_PACKAGES, *PICTURE_PACKAGES)
    provide_system("cmake", "pkg-config", "spirv-cross", *libraries, *PYTHON_PACKAGES)
    # With no GPU the tests still compile for one, and hold our declarations against NVIDIA's headers.
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    has_toolkit = (toolkit / "include/nvrtc.h").exists() and any(toolkit.glob("lib*/libnvrtc.so.13"))
    provide_wheels(*TEST_WHEELS, *([] if has_toolkit else ["nvidia-cuda-nvrtc", "nvidia-cuda-runtime"]))
    for name, requirement in NVRTC_RELEASES.items():
        provide_wheel_apart(NVRTC / name, requirement)
    provide_lavapipe()
    provide_vulkan_tools()


def prepare_long_tests() -> None:
    provide_system("git")
    provide_wheels(*LONG_TEST_WHEELS)


def prepare_cross(*to_run_tests: str) -> None:
    provide_system("cmake", *to_run_tests)
    provide_wheel_apart(ZIG, ZIG_WHEEL)


def prepare_lint() -> None:
    provide_system("clang-format", "clang-tidy")
    provide_wheels(*LINT_WHEELS)


GOALS: dict[str, Callable[[], None]] = {
    "build": lambda: provide_system("cmake"),
    "demo": lambda: provide_system("cmake", *PICTURE_PACKAGES),
    "bench": prepare_bench,
    "gpu": prepare_gpu,
    "tests": prepare_tests,
    "long-tests": prepare_long_tests,
    "lint": prepare_lint,
    "fuzz": lambda: provide_system("cmake", "libcmocka-dev", "clang", "libclang-rt-dev", "llvm"),
    "aarch64-macos": prepare_cross,
    "aarch64-linux-gnu": lambda: prepare_cross("qemu-user", "libc6-arm64-cross"),
    "x86_64-linux-musl": lambda: prepare_cross("musl"),
    "ci": lambda: provide_system("ninja-build", "clang"),  # the cpu device is tested with both compilers
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goals", nargs="+", choices=GOALS, help="`gpu` needs build/plait")
    for goal in parser.parse_args().goals:
        GOALS[goal]()


if __name__ == "__main__":
    main()
