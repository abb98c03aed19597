"""The examples in C."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from program import BUILD, call, devices

on_fast_devices = pytest.mark.parametrize(
    "device",
    [
        pytest.param(name, marks=[pytest.mark.long] * (name in ("vulkan", "webgpu")))
        for name in devices()
        if name != "reference"
    ],
)


@on_fast_devices
def test_the_demo_agrees_with_reference_and_writes_a_picture(device):
    result = call(BUILD / "demo", "demo.png", env={"PLAIT_DEVICE": device})
    assert f"device:  {device} (" in result.stdout
    assert "reference differs by" in result.stdout
    picture = Path("demo.png").read_bytes()
    assert picture[:8] == b"\x89PNG\r\n\x1a\n"
    assert struct.unpack(">II", picture[16:24]) == (1440, 720)
    assert len(picture) > 500_000  # the strands without their pattern take far less


def test_the_demo_says_why_a_device_does_not_open():
    assert "Fix:" in call(BUILD / "demo", "demo.png", env={"PLAIT_DEVICE": "abacus"}, status=1).stderr
    assert not Path("demo.png").exists()


@on_fast_devices
def test_the_fluid_sheds_vortices_that_drift_with_the_wind(device):
    call(BUILD / "fluid", "fluid.gif", env={"PLAIT_DEVICE": device})
    with Image.open("fluid.gif") as animation:
        assert animation.info["loop"] == 0
        frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(animation)], float)
    spin = (frames[..., 0] - frames[..., 2])[:, 36:60].mean(1)  # along the wake
    assert spin.shape == (23, 384)
    turns = np.sign(spin[0, 100:340][abs(spin[0, 100:340]) > 30])
    assert 6 <= np.count_nonzero(np.diff(turns)) + 1 <= 9  # a Strouhal number near 0.2 puts one in every 33 cells
    drift = max(range(-20, 21), key=lambda cells: spin[0, 120:320] @ spin[4, 120 + cells : 320 + cells])
    assert 9 <= drift <= 13  # a little less than the wind's 12.8 cells


def test_the_fluid_says_why_it_cannot_write():
    assert "Fix:" in call(BUILD / "fluid", "nowhere/fluid.gif", env={"PLAIT_DEVICE": "cpu"}, status=1).stderr
