"""printf, findings and traces."""

import json
from pathlib import Path

import plait
import pytest
from package import KERNELS, refused

FAULTS = KERNELS / "faults.wgsl"


def test_printf_goes_to_stdout_or_to_a_listener(dev, capsys):
    greet, heard = dev.kernel(FAULTS, "greet"), []
    greet.run([dev.array([5, 6], "u32")], 1)
    dev.wait()
    assert capsys.readouterr().out == "x is 5\nx is 6\n"
    dev.listen(lambda message: (dev.wait(), heard.append(message)))
    plait.open(dev.name)  # which keeps the listener
    greet.run([dev.array([7, 8], "u32")], 1)
    dev.wait()
    dev.listen()
    assert [(message.text, message.global_id) for message in heard] == [
        ("x is 7\n", (0, 0, 0)),
        ("x is 8\n", (1, 0, 0)),
    ]


def test_a_built_kernel_prints(host, capsys):
    b = plait.builder.Builder(workgroup_size=1)
    b.printf("%u and %g", b.id() + 3, b.constant(0.5, "f32"))
    host.kernel(b).run([], 1)
    host.wait()
    assert capsys.readouterr().out == "3 and 0.5"


def test_the_reference_device_tells_its_findings(host):
    race = host.kernel(FAULTS, "race")
    host.check_for()
    race.run([host.zeros(1, "u32")], 1)
    race.run([host.zeros(0, "u32")], 1)
    found = host.findings()
    host.check_for([])
    assert [(each.kind, each.variable, each.site.line) for each in found] == [("race", "x", 6), ("index", "x", 6)]
    assert {found[0].site.local_id, found[0].other.local_id} == {(0, 0, 0), (1, 0, 0)}
    assert (found[1].repeats, found[1].other, found.dropped) == (2, None, 0)
    race.run([host.zeros(1, "u32")], 1)
    assert host.findings() == []
    with refused("reference", kind=plait.UnsupportedError):
        plait.open("cpu").check_for()


def test_a_trace_holds_its_blocks_kernels(dev):
    with dev.trace("trace.json") as trace:
        dev.kernel(KERNELS / "scale.wgsl", name="scale").run([[1], dev.zeros(1), 2])
    assert Path("trace.json").read_text() == trace.json
    assert any("scale" in event["name"] and "dur" in event for event in json.loads(trace.json)["traceEvents"])


def test_a_trace_ends_after_an_exception_too(host):
    for _ in range(2):
        with pytest.raises(KeyError), host.trace() as trace:
            raise KeyError
        assert "traceEvents" in json.loads(trace.json)
