"""Recordings."""

import numpy as np
import plait
import pytest
from package import KERNELS, refused


@pytest.fixture
def scale(host):
    return host.kernel(KERNELS / "scale.wgsl")


def test_a_recording_runs_only_when_it_is_replayed(dev):
    x, y, scale = dev.array(np.arange(4, dtype=np.float32)), dev.zeros(4), dev.kernel(KERNELS / "scale.wgsl")
    with dev.record() as graph:
        scale.run({"x": x, "y": y, "params": {"gain": 2.0}})
        z = plait.ops.add(y, x)
    assert not y.numpy().any()
    launches = dev.stats()["launches"]
    graph.replay()
    assert z.tolist() == [0, 3, 6, 9]
    assert dev.stats()["launches"] - launches == graph.info.launches == (2 if dev.name == "reference" else 1)
    x.write([1, 1, 1, 1])
    graph.set_input(0, "params", {"gain": 4})
    graph.replay()
    assert z.tolist() == [5] * 4
    assert "scale.wgsl" in graph.explain()
    assert graph.explain("dot").startswith("digraph")


def test_groups_and_arrays_change_between_replays(host, scale):
    x, y = host.array([1.0] * 8), host.zeros(8)
    with host.record() as graph:
        graph.barrier()
        step = graph.info.steps
        scale.run([x, y, 2])
    graph.replay()
    graph.set_arrays([(x, y), (y, x)])
    graph.set_groups(step, 1)
    graph.set_input(step, "params", 3)
    graph.replay()
    assert x.tolist() == [6] * 4 + [1] * 4
    with refused("no kernel's run"):
        graph.set_input(0, "params", 3)
    with refused("whole arrays"):
        graph.set_arrays([(x[:4], y[:4])])
    with refused("int32[8]"):
        graph.set_arrays([(x, host.zeros(8, "i32"))])


def test_what_is_dropped_in_a_recording_becomes_a_temporary(host):
    x = host.array([1.0, 2.0])
    with host.record() as graph:
        y = (x + 1) * 2
    del x
    graph.replay()
    assert y.tolist() == [4, 6]
    assert "temporary" in graph.explain()


def test_a_recording_for_once_runs_at_its_end_and_is_gone(host, scale):
    y = host.zeros(1)
    with host.record(once=True) as graph:
        scale.run([[3], y, 2])
    assert y.item() == 6
    with refused(kind=plait.HandleError):
        graph.replay()


def test_an_exception_drops_the_recording(host, scale):
    y = host.zeros(1)

    def read_too_soon():
        with host.record():
            scale.run([[3], y, 2])
            y.numpy()

    with refused("have not run"):
        read_too_soon()
    assert y.item() == 0
    scale.run([[3], y, 2])
    assert y.item() == 6


def test_a_devices_array_cannot_stand_for_a_hosts_value_that_replays_would_keep(host, scale):
    x, y, gain = host.array([1.0, 2.0]), host.zeros(2), host.array(3.0)
    with host.record() as graph:
        for use in (lambda: scale.run([x, y, {"gain": gain}]), lambda: y.write([gain, gain])):
            with refused("replays would keep"):
                use()
        scale.run([x, y, {"gain": gain.numpy()}])
    graph.replay()
    assert y.tolist() == [3, 6]
    graph.set_input(0, (0, 2), {"gain": gain + 1})
    graph.replay()
    assert y.tolist() == [4, 8]


def test_numpy_reads_arrays_in_a_recording_that_is_for_once_or_on_another_device(host, open_device):
    x = host.array([1.0, 2.0])
    with host.record(once=True):
        assert np.asarray(x).tolist() == [1, 2]
    with open_device("cpu").record():
        assert np.asarray(x).tolist() == [1, 2]
