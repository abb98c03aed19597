"""The package under test is the one that CMake built."""

import os
import sys

import pytest
from program import BUILD, PACKAGES, devices

sys.path.insert(0, str(PACKAGES))
os.environ["PLAIT_CACHE_DIR"] = str(BUILD / "test-cache")  # for the devices that outlive a test


@pytest.fixture(scope="session")
def open_device():
    """Keeps each device open, with its kernels, and gives a test its own reference."""
    import plait

    held = {}

    def another(name):
        held.setdefault(name, plait.open(name))
        return plait.open(name)

    return another


@pytest.fixture(params=devices())
def dev(request, open_device):
    return open_device(request.param)


@pytest.fixture
def host(open_device):
    """For what the package does alike on every device. This one compiles fastest."""
    return open_device("reference")
