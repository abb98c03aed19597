"""What `make demo` runs."""

import struct
from pathlib import Path

import pytest
from program import BUILD, call, devices


@pytest.mark.parametrize(
    "device",
    [pytest.param(name, marks=[pytest.mark.long] * (name == "webgpu")) for name in devices() if name != "reference"],
)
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
