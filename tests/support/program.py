"""Running the `plait` program, and other programs, as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PLAIT_TEST_BUILD", "build")
PLAIT = BUILD / "plait"
PACKAGES = BUILD / "python"


def call(*command, status=0, env=None, **options):
    """Runs a command that must end with `status`, or one of a tuple, and gives its output as text."""
    options = {"stdout": subprocess.PIPE, "encoding": "utf-8", "errors": "surrogateescape", "timeout": 120, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(command, stderr=subprocess.PIPE, env={**os.environ, **(env or {})}, **options)
    assert result.returncode in (status if isinstance(status, tuple) else (status,)), f"{result.stdout}{result.stderr}"
    return result


def plait(line, *more, **options):
    """`line` is split at spaces, and each of `more` is one argument."""
    return call(PLAIT, *line.split(), *more, **options)


def refused(line, *words, status=1, more=(), **options):
    """The program fails with that status and no results; its message holds all `words`, and ends in a fix."""
    result = plait(line, *more, status=status, **options)
    assert not result.stdout
    for word in words:
        assert word in result.stderr
    last = result.stderr.splitlines()[-1]
    assert "Fix: " in last
    assert last.endswith(".")
    return result.stderr


def devices():
    """Those that PLAIT_TEST_DEVICES names, or else the first of each back end."""
    named = os.environ.get("PLAIT_TEST_DEVICES")
    if named:
        return named.split(",")
    return sorted({device["backend"] for device in json.loads(plait("devices --json").stdout)["devices"]})


def python(code, *arguments, env=None, **options):
    """Runs a script, as text or a path, that may import the package."""
    script = ["-c", textwrap.dedent(code)] if isinstance(code, str) else [code]
    return call(sys.executable, *script, *arguments, env={"PYTHONPATH": str(PACKAGES), **(env or {})}, **options)


def fake_driver():
    """The environment in which a program's libcuda.so.1 is tests/backends/fake_cuda.c.

    It is preloaded, since LD_LIBRARY_PATH would lose to a real driver that Python's RPATH, wrapper script or start-up
    files name. LD_PRELOAD cannot hold a space, so the path is that of a link in the test's folder.
    """
    link = Path("libcuda.so.1").absolute()
    if not link.is_symlink():
        link.symlink_to((BUILD / "tests/fake/libcuda.so.1").resolve(strict=True))
    return {"LD_PRELOAD": str(link)}


def mpirun(ranks, *command, env=None, **options):
    lines = (ROOT / "tests/collective/mpirun.env").read_text().splitlines()
    settings = dict(line.split("=", 1) for line in lines if not line.startswith("#"))
    return call("mpirun", "-n", str(ranks), *map(str, command), env={**settings, **(env or {})}, **options)
