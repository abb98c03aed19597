"""Each Python test runs in an empty folder, apart from the user's settings and cache."""

import ctypes
import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("program")

from program import BUILD, ROOT  # noqa: E402

# Under the validation layer, as the C tests are: see vulkan/stand_in/controls.h.
STAND_IN = BUILD / "tests/fake/libvulkan_stand_in.so"
if STAND_IN.exists():
    os.environ.setdefault("PLAIT_VULKAN", str(STAND_IN))
# conda-forge's layer needs its own C++ library, and NumPy would load the system's older one first.
NEWER_LIBRARY = BUILD / "tests/layers/libstdc++.so.6"
if NEWER_LIBRARY.exists():
    ctypes.CDLL(str(NEWER_LIBRARY))
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [str(NEWER_LIBRARY.parent), os.getenv("LD_LIBRARY_PATH")]))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLAIT_CACHE_DIR", str(BUILD / "test-cache"))
    monkeypatch.setenv("PLAIT_DEVICE", "reference")  # it starts fastest; what depends on the device names one
    # In a sanitized build, a finding must not pass for the status 1 that many tests expect.
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=99")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions='{ROOT}/tests/leaks.supp':print_suppressions=0")
