"""`plait run --trace`."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from program import devices, plait, refused

OPTIONS = "--in a=a.npy --value params.gain=2 --zeros out=100 --out out=o.npy --trace t.json"


def spans():
    trace = json.loads(Path("t.json").read_bytes())
    assert trace["otherData"] == {"format": 1, "dropped": 0}
    return [event for event in trace["traceEvents"] if event["ph"] != "M"]


@pytest.mark.parametrize("device", devices())
def test_a_trace_shows_the_compile_the_copies_and_each_kernel_in_their_order(device):
    plait(f"run scale.wgsl {OPTIONS} --repeat 3 --device", device)
    np.testing.assert_array_equal(np.load("o.npy"), 2 * np.arange(100))
    assert all(span["ph"] == "X" and span["ts"] >= 0 and span["dur"] >= 0 for span in spans())
    kernels = [span for span in spans() if span["cat"] == "kernel"]
    assert [span["name"] for span in kernels] == 3 * ["scale.wgsl (main)"]
    (compiled,) = (span for span in spans() if span["cat"] == "compile")
    assert compiled["ts"] + compiled["dur"] <= kernels[0]["ts"] < kernels[1]["ts"] < kernels[2]["ts"]
    assert any(span["cat"] == "copy" and span["args"]["bytes"] == 400 for span in spans())


def test_a_files_name_stays_text_in_a_trace():
    name = os.fsdecode(b'gr\xc3\xb6\xc3\x9fe "\\\n\xff.wgsl')
    shutil.copy("scale.wgsl", name)
    plait(f"run {OPTIONS}", name)
    assert 'größe "\\\n\ufffd.wgsl (main)' in [span["name"] for span in spans()]


def test_a_trace_that_cannot_be_written_is_refused_before_the_run():
    refused(f"run scale.wgsl {OPTIONS} --trace missing/t.json", "cannot write missing/t.json")
    assert not Path("o.npy").exists()
