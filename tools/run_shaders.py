"""Runs folders of WGSL shaders through every device, with wgpu as the judge of which count and of their results.

Each shader that wgpu accepts must be accepted and compiled, and one workgroup of each compute entry point, on seeded
inputs, must give what the reference device gives, unless that finds a race. It needs NumPy, and wgpu-py unless
--no-wgpu is given. The exit status is 1 for any miss.
"""

from __future__ import annotations

import argparse
import ctypes.util
import dataclasses
import importlib.util
import json
import multiprocessing
import subprocess
import sys
import sysconfig
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from shaders.trial import MISSES, VERDICTS, Bench, Outcome, Settings

STEP_SECONDS = 120
SHADERS_PER_PROCESS = 500  # drivers keep memory for each shader


def work(settings: Settings, paths: list[Path], parent: Connection) -> None:
    bench = Bench(settings, lambda outcome, step: parent.send((outcome, step)))
    for path in paths:
        parent.send((bench.try_shader(path), None))


def try_apart(settings: Settings, paths: list[Path]) -> Iterator[Outcome]:
    """Tries the shaders in another process, up to the first that ends it: wgpu aborts on some, and drivers hang."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(settings, paths, theirs))
    child.start()
    theirs.close()
    outcome, step = None, None
    try:
        for _ in paths:
            step = "starting"
            while step:
                if not ours.poll(STEP_SECONDS):
                    raise EOFError
                outcome, step = ours.recv()
            assert outcome
            yield outcome
            outcome = None
    except EOFError:
        if not outcome:
            sys.exit("The devices did not open. Fix: see the error above, or choose others with --devices.")
        # Where wgpu ends the process as it reads the shader, it has not accepted it.
        outcome.counts &= step != "wgpu"
        outcome.judge("crashed", f"in {step}")
        yield outcome
    finally:
        child.kill()
        child.join()


def try_all(settings: Settings, paths: list[Path]) -> Iterator[Outcome]:
    done = 0
    while done < len(paths):
        for outcome in try_apart(settings, paths[done : done + SHADERS_PER_PROCESS]):
            done += 1
            yield outcome


def try_in_parallel(settings: Settings, paths: list[Path], jobs: int, record: Callable[[Outcome], None]) -> None:
    """Neighbours are often alike and as slow, so they go to different jobs."""
    turn = threading.Lock()

    def job(first: int) -> None:
        for outcome in try_all(settings, paths[first::jobs]):
            with turn:
                record(outcome)

    if jobs == 1:
        job(0)
        return
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(job, range(jobs)))


def list_devices(build: Path) -> list[str]:
    listed = subprocess.run([build / "plait", "devices", "--json"], check=True, stdout=subprocess.PIPE).stdout
    return [device["name"] for device in json.loads(listed)["devices"] if device["name"] != "reference"]


def find_nvrtc() -> str | None:
    wheels = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/*/lib/libnvrtc.so.*"))
    return str(wheels[-1]) if wheels else ctypes.util.find_library("nvrtc")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a .wgsl file, or a folder of them")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build", help="where plait is built")
    parser.add_argument("--devices", help="names between commas, besides reference; by default all")
    parser.add_argument("--nvrtc", default=find_nvrtc(), help="NVRTC's library, or '' for none")
    parser.add_argument("--accept-only", action="store_true", help="translate, and neither compile nor run")
    parser.add_argument("--no-wgpu", action="store_true", help="compare only plait's devices; skip invalid shaders")
    parser.add_argument("--jobs", type=int, default=1, help="processes at once, each with its own devices")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=2, help="seconds for a run on reference")
    parser.add_argument("--report", type=argparse.FileType("w", 1), help="a file for a line of JSON on each shader")
    arguments = parser.parse_args()
    for needed in (*arguments.paths, arguments.build / "libplait.so"):
        if not needed.exists():
            parser.error(f"{needed} does not exist. Fix: name shaders that do, and run `make` first.")
    if arguments.jobs < 1:
        parser.error("--jobs is below 1. Fix: give the number of processes.")
    if not arguments.no_wgpu and not importlib.util.find_spec("wgpu"):
        parser.error("wgpu-py is not installed. Fix: run `make test`, which installs it, or pass --no-wgpu.")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    paths = [file for path in arguments.paths for file in (sorted(path.rglob("*.wgsl")) if path.is_dir() else [path])]
    if not paths:
        sys.exit("There is no .wgsl file there. Fix: name a folder that has some.")
    named = list_devices(arguments.build) if arguments.devices is None else arguments.devices.split(",")
    devices = () if arguments.accept_only else tuple(filter(None, named))
    library = (arguments.build / "libplait.so").resolve()
    wgpu = not arguments.no_wgpu
    settings = Settings(
        library, devices, wgpu, arguments.nvrtc, arguments.accept_only, arguments.seed, arguments.timeout
    )
    counted: list[Outcome] = []

    def record(outcome: Outcome) -> None:
        if arguments.report:
            print(json.dumps(dataclasses.asdict(outcome)), file=arguments.report)
        if outcome.counts:
            counted.append(outcome)
        if outcome.notes and (outcome.counts or not wgpu):
            print(f"{outcome.path}: {outcome.verdict}: {outcome.notes[0].splitlines()[0]}", flush=True)

    try_in_parallel(settings, paths, arguments.jobs, record)
    verdicts = Counter(outcome.verdict for outcome in counted)
    judged, wrote = "wgpu accepts" if wgpu else "plait finds valid", sum(outcome.wrote for outcome in counted)
    print(f"{len(paths)} shaders; {judged} {len(counted)}; {wrote} of those changed a binding")
    print(f"devices: {', '.join(('reference', *devices))}; NVRTC: {arguments.nvrtc or 'not tried'}")
    found = Counter(kind for outcome in counted for kind in {each.kind for each in outcome.findings})
    print(f"shaders with findings: {', '.join(f'{count} {kind}' for kind, count in sorted(found.items())) or 'none'}")
    for verdict, meaning in VERDICTS.items():
        if verdicts[verdict]:
            print(f"{verdicts[verdict]:7}  {verdict:15} {meaning}")
    return int(any(verdicts[miss] for miss in MISSES))


if __name__ == "__main__":
    sys.exit(main())
