"""An argument of the wrong kind is an error of plait's, with a fix, wherever it is first looked at."""

from pathlib import Path

import numpy as np
import plait
import pytest
from package import KERNELS, refused
from plait import ops
from program import python

SCALE = KERNELS / "scale.wgsl"

MISTAKES = [
    (lambda dev, x: plait.open(0), "(must be str or None, not int)"),
    (lambda dev, x: dev.kernel(SCALE, {"a": 1}), "`overrides=`"),
    (lambda dev, x: dev.kernel(SCALE, overrides=[1]), "`overrides` is of type list"),
    (lambda dev, x: dev.kernel(SCALE, overrides={"a": "1"}), "not str"),
    (lambda dev, x: dev.kernel(SCALE, name=3), "not int"),
    (lambda dev, x: dev.zeros(2, "(2,"), "is no type"),
    (lambda dev, x: dev.zeros(2, memory=[]), "no memory"),
    (lambda dev, x: dev.wait("1"), "`timeout` is '1'"),
    (lambda dev, x: dev.follow(None), "Device.event()"),
    (lambda dev, x: dev.event().seconds_since(None), "Device.event()"),
    (lambda dev, x: dev.batch(None), "`jobs`"),
    (lambda dev, x: dev.record().set_arrays((x, x)), "[(old, new)]"),
    (lambda dev, x: dev.record().set_arrays([(x, np.zeros(4))]), "[(old, new)]"),
    (lambda dev, x: x[::0], "step from 1 up"),
    (lambda dev, x: x[: 4 / 2], "whole numbers"),
    (lambda dev, x: x.reshape(2, 2.0), "no shape"),
    (lambda dev, x: x.transpose(0, "a"), "no shape"),
    (lambda dev, x: x.on("cpu"), "`queue`"),
    (lambda dev, x: x.read_into(bytearray(16)), "frombuffer"),
    (lambda dev, x: x + 1j, "not complex"),
    (lambda dev, x: x + 10**400, "too large"),
    (lambda dev, x: x ** "a", "`**`"),
    (lambda dev, x: ops.softmax(x, axis=None), "NoneType"),
    (lambda dev, x: ops.sum(x, axis=2**40), "greater than maximum"),
    (lambda dev, x: ops.sum(x, dtype="f16", out=np.zeros(())), "Device.array()"),
    (lambda dev, x: ops.topk(x, 2, out=(x,)), "(values, indices)"),
    (lambda dev, x: ops.rms_norm(x, eps="a"), "not str"),
    (lambda dev, x: ops.gather(x, 0, x), "astype()"),
    (lambda dev, x: ops.add(x, x, out=dev.zeros(4, "f64")), "astype('f32')"),
    (lambda dev, x: dev.zeros(3, np.int16).astype("f32"), "type int16"),
]


@pytest.mark.parametrize(("call", "words"), MISTAKES)
def test_a_wrong_argument_is_named(host, call, words):
    with refused(words):
        call(host, host.zeros(4))


def test_a_file_that_cannot_be_opened_is_named_and_the_trace_is_kept(host):
    with refused("absent.wgsl", kind=OSError):
        host.kernel(Path("absent.wgsl"))
    with refused("absent/trace.json", kind=OSError), host.trace("absent/trace.json") as trace:
        pass
    assert "traceEvents" in trace.json


def test_a_source_that_will_not_share_says_why(host):
    with refused("byte order", "Device.array()", kind=BufferError):
        host.from_dlpack(np.zeros(3, ">f4"))


def test_a_batch_takes_a_generator(host):
    scale, out = host.kernel(SCALE), np.zeros((2, 1), np.float32)
    assert host.batch((scale, [[1], out[gain], {"gain": gain}]) for gain in range(2)) == [None, None]
    assert out.tolist() == [[0], [1]]


def test_a_power_may_be_any_of_numpys_numbers(host):
    assert [(host.array(3) ** two).item() for two in (np.int64(2), np.array(2))] == [9, 9]


def test_an_error_is_plaits_while_python_ends():
    result = python("""
        import plait
        class Holder:
            def __del__(self, error=plait.HandleError):
                try:
                    self.dev.wait()
                except error:
                    print("closed")
        holder = Holder()
        holder.dev = plait.open("reference")
        holder.dev.close()
    """)
    assert (result.stdout, result.stderr) == ("closed\n", "")
