"""Times plait's ops on cuda beside PyTorch's, and prints a Markdown table.

Each side replays a graph of the same calls, one after another, over enough sets of operands to pass the L2 cache.
The sides take turns, and a time is the median of the wall clock's, for one call. TF32 is off, and cuDNN tries its
algorithms first. The exit status is 1 if a result differs from PyTorch's; a missed target is only shown.
"""

from __future__ import annotations

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ops_library import Plait, PlaitError

if TYPE_CHECKING:
    from ops_rows import Row, Work

ROTATED_BYTES = 256 << 20
ROUNDS = 9
ROUND_SECONDS = 0.01
TOLERANCES = {"torch.float32": 1e-4, "torch.float16": 4e-3, "torch.bfloat16": 2e-2}  # of the largest element


def seconds(replay: Callable[[], None], wait: Callable[[], None], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        replay()
    wait()
    return (time.perf_counter() - start) / count


def is_right(plait: Plait, work: Work) -> bool:
    import torch

    expected = work.theirs().float()
    torch.cuda.synchronize()
    work.ours()
    plait.wait()
    return bool((work.out - expected).abs().max() <= expected.abs().max() * TOLERANCES[str(work.out.dtype)])


def measure(plait: Plait, row: Row) -> list[float] | None:
    """Our time and theirs, or None if the results differ."""
    import torch

    works = [row.make(plait)]
    size = sum(tensor.untyped_storage().nbytes() for tensor in works[0].inputs)
    works += [row.make(plait) for _ in range(ROTATED_BYTES // size)]
    if not is_right(plait, works[0]):
        return None
    works *= -(-4 // len(works))  # so that a replay's own cost is shared
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [work.theirs() for work in works]  # held, so that each has its own memory, as ours do
    sides = [(plait.record([work.ours for work in works]), plait.wait), (graph.replay, torch.cuda.synchronize)]
    counts = [1 + int(ROUND_SECONDS / min(seconds(*side, 1) for _ in range(2))) for side in sides]
    rounds = [[seconds(*side, count) for side, count in zip(sides, counts)] for _ in range(ROUNDS)]
    return [statistics.median(times) / len(results) for times in zip(*rounds)]


def report(plait: Plait, words: str) -> int:
    import torch
    from ops_rows import ROWS

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    rows = [row for row in ROWS if words in f"ops PyTorch {row.name}"]
    if not rows:
        return 2
    print(f"\nOps on {torch.cuda.get_device_name()}, beside PyTorch {torch.__version__}\n")
    print("| work | plait, us | PyTorch, us | our speed over theirs | target |\n| --- | --- | --- | --- | --- |")
    status = 0
    for row in rows:
        times = measure(plait, row)
        plait.release()
        if times is None:
            print(f"| {row.name} | the results differ | | | |", flush=True)
            status = 1
            continue
        ratio = times[1] / times[0]
        target = "" if row.target is None else f"{row.target}{'' if ratio >= row.target else ', missed'}"
        print(f"| {row.name} | {times[0] * 1e6:.1f} | {times[1] * 1e6:.1f} | {ratio:.2f} | {target} |", flush=True)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the path of libplait.so")
    parser.add_argument("filter", nargs="?", default="", help="keeps the rows whose name holds it; none gives status 2")
    arguments = parser.parse_args()
    try:
        plait = Plait(arguments.library)
    except (OSError, PlaitError) as error:
        print(f"absent: ops beside PyTorch: {error}")
        return 0
    if not importlib.util.find_spec("torch"):
        print(f"absent: PyTorch, the peer of ops. Fix: `{sys.executable} -m pip install torch`.")
        return 0
    return report(plait, arguments.filter)


if __name__ == "__main__":
    sys.exit(main())
