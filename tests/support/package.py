"""What the tests of the Python package share."""

from contextlib import contextmanager

import plait
import pytest
from program import ROOT

KERNELS = ROOT / "tests/python/kernels"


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
