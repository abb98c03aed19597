"""The folder of each of the program's tests starts with the kernels and a.npy."""

import shutil
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def samples(apart):
    shutil.copytree(Path(__file__).parent / "kernels", ".", dirs_exist_ok=True)
    np.save("a.npy", np.arange(100, dtype=np.float32))


@pytest.fixture
def hold():
    """hold(TYPE) gives the start of a command line whose kernel has a variable x of that type, and leaves it alone."""

    def declare(name, before=""):
        enables = "enable f16, plait_int64, plait_f64, plait_packed_storage;"
        Path("x.wgsl").write_text(f"{enables}\n{before}\nalias T = {name};\n{Path('hold.wgsl').read_text()}")
        return "run x.wgsl --groups 1"

    return declare
