"""Times shaders from anywhere on a device of plait's, beside their own text on wgpu, and prints a Markdown table.

JOBS is a JSON list. A job has a "path", from the folder of JOBS; "groups"; optionally an "entry"; and "bindings",
which gives each variable by name one of

    [1, 2.5, ...]            these words: a whole number is a u32, any other an f32
    {"f32": N}               N seeded numbers in [0, 1); likewise "f16"
    {"u32": N, "below": B}   N seeded whole numbers

It needs NumPy and wgpu-py. For equal threads on a CPU, set both PLAIT_THREADS and LP_NUM_THREADS. The exit status is 1
if a result differs from wgpu's.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from shaders.data import FORMATS, Contents
from shaders.library import Device, Kernel, Library
from shaders.wgpu_peer import Wgpu

SHARE_DIFFERING = 0.005  # of the words: near an edge, one rounding changes a branch
UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0}


def make_bytes(spec: Any, seed: int) -> bytes:
    if isinstance(spec, list):
        return b"".join(struct.pack("I" if isinstance(word, int) else "f", word) for word in spec)
    random = np.random.default_rng(seed)
    if "u32" in spec:
        return bytes(random.integers(0, spec["below"], spec["u32"]).astype("u4").tobytes())
    ((scalar, count),) = spec.items()
    return bytes(random.random(count).astype(FORMATS[scalar]).tobytes())


def agree(ours: bytes, peers: bytes) -> bool:
    with np.errstate(all="ignore"):
        x, y = np.frombuffer(ours, "f4"), np.frombuffer(peers, "f4")
        is_float = np.abs(y) > 1e-30
        same = (x.view("u4") == y.view("u4")) | (is_float & np.isclose(x, y, 1e-2, 1e-3))
    return bool(np.mean(~same) <= SHARE_DIFFERING)


def time_ours(arguments: argparse.Namespace, kernel: Kernel, inputs: Contents, groups: list[int]) -> float:
    command = [arguments.build / "plait", "run", kernel.name, "--device", arguments.device]
    command += ["--groups", ",".join(map(str, groups)), "--repeat", str(arguments.repeat)]
    command += ["--entry", kernel.entry] if kernel.entry else []
    with tempfile.TemporaryDirectory() as folder:
        for number, (binding, data) in enumerate(inputs.items()):
            Path(folder, str(number)).write_bytes(data)
            command += ["--in", f"{binding.name}={folder}/{number}"]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    found = re.search(rf"([0-9.]+) ({'|'.join(UNITS)})\b", printed)
    assert found, printed
    return float(found[1]) * UNITS[found[2]]


def time_job(arguments: argparse.Namespace, device: Device, peer: Wgpu, job: Any) -> tuple[float, float] | None:
    """Our median and wgpu's, in seconds, or nothing if the results differ."""
    path = arguments.jobs.parent / job["path"]
    kernel = Kernel(str(path), path.read_bytes(), job.get("entry"))
    inputs = {each: make_bytes(job["bindings"][each.name], seed) for seed, each in enumerate(device.compile(kernel))}
    x, y, z = [*job["groups"], 1, 1][:3]
    results = device.run(kernel, inputs, (x, y, z), 60)
    submit, buffers = peer.prepare(peer.load(kernel.text), kernel, inputs, (x, y, z))
    submit()
    if not all(agree(data, peer.read(buffers[binding])) for binding, data in results.items()):
        return None
    times = []
    for _ in range(arguments.repeat):
        start = time.perf_counter()
        submit()
        peer.read(buffers[next(iter(results))], 4)
        times.append(time.perf_counter() - start)
    return time_ours(arguments, kernel, inputs, [x, y, z]), statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", type=Path, metavar="JOBS")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build", help="where plait is built")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeat", type=int, default=15, help="runs of each side")
    arguments = parser.parse_args()
    device, peer = Device(Library((arguments.build / "libplait.so").resolve()), arguments.device), Wgpu()
    print(f"plait on {arguments.device}; wgpu on {peer.device.adapter_info['device']}. Times are medians.\n")
    print("| shader | plait | wgpu | ratio |\n| --- | ---: | ---: | ---: |")
    ratios = []
    for job in json.loads(arguments.jobs.read_text()):
        times = time_job(arguments, device, peer, job)
        ratios.append(times[0] / times[1] if times else math.nan)
        cells = f"{times[0] * 1e3:.2f} ms | {times[1] * 1e3:.2f} ms | {ratios[-1]:.3f}" if times else "differs | |"
        print(f"| {job['path']} | {cells} |", flush=True)
    print(f"| geometric mean | | | {math.prod(ratios) ** (1 / len(ratios)):.3f} |")
    return int(any(map(math.isnan, ratios)))


if __name__ == "__main__":
    sys.exit(main())
