"""The installed tree, and the README's program built against it."""

import re
import shlex
from pathlib import Path

import pytest
from program import BUILD, ROOT, call, devices, mpirun

README = (ROOT / "README.md").read_text()


def first_block(text, language):
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A tree that was moved after it was installed."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def square(prefix):
    """The README's program, built with pkg-config's flags."""
    Path("square.c").write_text(first_block(README, "c"))
    description = next(prefix.rglob("plait.pc"))
    flags = call("pkg-config", "--cflags", "--libs", "plait", env={"PKG_CONFIG_PATH": str(description.parent)}).stdout
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    call("cc", *strict, "square.c", *shlex.split(flags), f"-Wl,-rpath,{description.parents[1]}", "-o", "square")
    return "./square"


@pytest.mark.parametrize("device", devices())
def test_the_readmes_program_builds_with_pkg_config_and_prints_squares(square, device):
    # An installed library does not look in .deps/.
    folders = {"VIRTUAL_ENV": str(ROOT / ".deps/venv")}
    if device.startswith(("vulkan", "webgpu")):
        folders["LD_LIBRARY_PATH"] = str(ROOT / ".deps/mesa/lib")
    result = call(square, env={"PLAIT_DEVICE": device, **folders})
    assert (result.stdout, result.stderr) == ("1 4 9 16\n", "")


def test_the_readmes_program_reports_a_failure(square):
    result = call(square, env={"PLAIT_DEVICE": "abacus"}, status=1)
    assert "abacus" in result.stderr
    assert "Fix:" in result.stderr
    assert not result.stdout


def test_the_readmes_program_builds_with_the_cmake_package(prefix):
    Path("square.c").write_text(first_block(README, "c"))
    start = "cmake_minimum_required(VERSION 3.18)\nproject(square C)\nadd_executable(square square.c)\n"
    Path("CMakeLists.txt").write_text(start + first_block((ROOT / "docs/building.md").read_text(), "cmake"))
    call("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "out")
    assert call("out/square").stdout == "1 4 9 16\n"


def test_the_manuals_program_for_ranks_builds_with_the_cmake_package(prefix):
    page = (ROOT / "docs/ranks.md").read_text()
    Path("total.c").write_text(first_block(page, "c"))
    start = "cmake_minimum_required(VERSION 3.18)\nproject(total C)\nadd_executable(total total.c)\n"
    Path("CMakeLists.txt").write_text(start + first_block(page, "cmake"))
    call("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", "out")
    assert mpirun(3, "out/total").stdout.split() == ["6", "6", "6"]


def test_the_installed_program_uses_the_installed_library(prefix):
    assert re.search(r"libplait\.so\.1 => (\S+)", call("ldd", prefix / "bin/plait").stdout)[1].startswith(str(prefix))
    assert "scale" in call(prefix / "bin/plait", "check", ROOT / "examples/squares.wgsl").stdout


def test_the_library_links_only_the_c_library_and_exports_only_its_api(prefix):
    library = next(prefix.rglob("libplait.so"))
    needed = re.findall(r"NEEDED.*\[(.*?)[.-]", call("readelf", "-d", library).stdout)
    assert "libc" in needed
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}
    exported = {line.split()[-1] for line in call("nm", "-D", "--defined-only", library).stdout.splitlines()}
    headers = "".join(
        header.read_text() for header in (prefix / "include/plait").glob("*.h") if header.stem != "collective"
    )
    assert exported == set(re.findall(r"^PLAIT_API [^(]*?(\w+)\(", headers, re.MULTILINE))


def test_each_header_stands_alone(prefix):
    headers = sorted((prefix / "include/plait").glob("*.h"))
    assert [header.name for header in headers] == sorted(header.name for header in (ROOT / "include/plait").iterdir())
    call("mpicc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", f"-I{prefix}/include", "-xc", *headers)
