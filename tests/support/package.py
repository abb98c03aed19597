"""What the tests of the Python package share."""

import ctypes
from contextlib import contextmanager

import plait
import pytest
from program import ROOT

KERNELS = ROOT / "tests/python/kernels"


def gate_on(host):
    """An array for endless.wgsl, and the word that ends that kernel once it is set. plait is not told of the word."""
    array = host.zeros(1, "u32")
    host.wait()
    return array, ctypes.c_uint32.from_address(array.address)


@contextmanager
def refused(*words, kind=plait.ArgumentError):
    """The block raises that kind of error, whose message holds all `words` and ends in a fix."""
    with pytest.raises(kind) as caught:
        yield caught
    assert isinstance(caught.value, plait.Error)
    message = str(caught.value)
    assert all(word in message for word in words), message
    assert "Fix: " in message.splitlines()[-1]
    assert message.endswith(".")
