"""The stand-in for NVIDIA's driver is the one that a test gets, on a machine with a real driver too."""

import shutil
from pathlib import Path

import pytest
from program import BUILD, call, fake_driver, mpirun, python

# The number of GPUs is set in the stand-in by its path, and read through plait, which loads a driver by its name.
COUNT_GPUS = """
    import ctypes, sys
    import plait
    plait.devices()
    (ctypes.c_int * 3).in_dll(ctypes.CDLL(sys.argv[1]), "fake_cuda")[1] = 5
    print(plait.open("cuda:4").info.description)
"""


@pytest.fixture
def real_driver():
    """A copy of the stand-in plays it."""
    Path("real").mkdir()
    return Path(shutil.copy(BUILD / "tests/fake/libcuda.so.1", "real")).absolute()


def test_it_wins_over_a_driver_that_python_loads_as_it_starts(real_driver):
    Path("real/sitecustomize.py").write_text(f"import ctypes; ctypes.CDLL({str(real_driver)!r})")
    settings = fake_driver() | {"PYTHONPATH": f"{real_driver.parent}:{BUILD / 'python'}"}
    assert python(COUNT_GPUS, BUILD / "tests/fake/libcuda.so.1", env=settings).stdout == "Fake GPU 4\n"


def test_it_wins_over_a_driver_that_comes_first_on_the_loaders_path(real_driver):
    settings = fake_driver() | {"LD_LIBRARY_PATH": str(real_driver.parent)}
    assert python(COUNT_GPUS, BUILD / "tests/fake/libcuda.so.1", env=settings).stdout == "Fake GPU 4\n"


def test_it_wins_over_a_driver_that_mpi_loads_as_it_starts(real_driver):
    Path("aware.c").write_text("""
        #include <dlfcn.h>
        int PMPI_Init(int *, char ***);
        int MPI_Init(int *argc, char ***argv) { return dlopen("libcuda.so.1", RTLD_NOW) ? PMPI_Init(argc, argv) : 1; }
    """)
    call("cc", "-shared", "-fPIC", "aware.c", "-o", "aware.so")
    settings = "LD_PRELOAD=./aware.so", f"LD_LIBRARY_PATH={real_driver.parent}", "PLAIT_TEST_LAYOUTS=fake"
    assert "[       OK ]" in mpirun(2, "env", *settings, BUILD / "tests/collective_results", "*transport*").stdout
