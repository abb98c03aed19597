"""Trying one shader: whether plait takes it, whether compilers take what plait makes of it, and who agrees."""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shaders.data import Contents, find_difference, make_contents
from shaders.library import Binding, Device, Finding, Kernel, Library, PlaitError
from shaders.peers import Nvrtc, PeerError

# From the best to the worst. A shader has the worst verdict of its entry points.
VERDICTS = {
    "no kernel": "accepted; it has no compute entry point",
    "texture": "accepted; its entry points use textures or samplers",
    "accepted": "accepted and translated; nothing more was asked",
    "compiled": "compiled everywhere; it has no storage to write",
    "agreed": "compiled everywhere; every device and wgpu agree with reference",
    "agreed alone": "compiled everywhere; every device agrees with reference, and wgpu did not run it",
    "endless": "compiled everywhere; on these inputs reference ran out of time",
    "past a limit": "a device has too little of something for it",
    "races": "results differ, and on these inputs reference finds a race or a missed barrier",
    "split": "each device agrees with reference or with wgpu, as subgroup sizes make them",
    "wgpu differs": "every device agrees with reference, and wgpu does not",
    "devices differ": "a device agrees neither with reference nor with wgpu",
    "failed": "a compiler or a device refused what plait made",
    "refused": "plait refused it",
    "crashed": "the process died or hung",
}
DEVICE_SECONDS = 100  # for a run that reference has finished; a driver may compile at the first dispatch
MISSES = ("devices differ", "failed", "refused", "crashed")


@dataclass(frozen=True)
class Settings:
    library: Path
    devices: tuple[str, ...]
    wgpu: bool
    nvrtc: str | None
    accept_only: bool
    seed: int
    seconds: float


@dataclass
class Outcome:
    path: str
    counts: bool = False  # wgpu accepts it; without wgpu, plait finds it valid
    verdict: str = "no kernel"
    notes: list[str] = field(default_factory=list)
    wrote: bool = False  # some run changed a binding
    findings: list[Finding] = field(default_factory=list)  # on reference, in runs that ended
    seconds: dict[str, float] = field(default_factory=dict)

    def judge(self, verdict: str, *notes: str) -> None:
        self.verdict = max(self.verdict, verdict, key=list(VERDICTS).index)
        self.notes += notes


class Bench:
    """`announce` hears of each step before it starts, so that a crash can be blamed."""

    def __init__(self, settings: Settings, announce: Callable[[Outcome, str], None]) -> None:
        self.settings, self.announce = settings, announce
        self.library = Library(settings.library)
        self.reference = Device(self.library, "reference")
        self.reference.enable_findings()
        self.devices = {name: Device(self.library, name) for name in settings.devices}
        self.wgpu = None
        if settings.wgpu:
            from shaders.wgpu_peer import Wgpu  # it needs wgpu-py, which nothing else does

            self.wgpu = Wgpu()
        self.nvrtc = Nvrtc(settings.nvrtc) if settings.nvrtc else None
        self.compiled: set[bytes] = set()  # the digests of texts that NVRTC has taken

    def try_shader(self, path: Path) -> Outcome:
        outcome, text, module = Outcome(str(path)), path.read_bytes(), None
        outcome.counts = not self.wgpu
        if self.wgpu:
            self.announce(outcome, "wgpu")
            with contextlib.suppress(PeerError):
                module, outcome.counts = self.wgpu.load(text), True
        self.announce(outcome, "plait")
        try:
            for kernel in self.library.kernels(str(path), text):
                self.try_kernel(outcome, kernel, module)
        except PlaitError as error:
            outcome.counts &= bool(self.wgpu) or error.kind not in ("syntax", "validation")
            outcome.judge("refused", str(error))
        return outcome

    def try_kernel(self, outcome: Outcome, kernel: Kernel, module: Any) -> None:
        try:
            start = time.thread_time()
            cuda = self.library.emit(kernel, "cuda")
            seconds = time.thread_time() - start
        except PlaitError as error:
            if error.kind != "unsupported" or "textures or samplers" not in str(error):
                raise
            outcome.judge("texture")
            return
        if self.settings.accept_only:
            outcome.judge("accepted")
            return
        try:
            self.compile_cuda(outcome, cuda, seconds)
            for name, device in self.devices.items():
                self.announce(outcome, name)
                device.compile(kernel)
            self.try_running(outcome, kernel, module, self.reference.compile(kernel))
        except (PlaitError, PeerError) as error:
            limited = isinstance(error, PlaitError) and error.kind == "limit"
            outcome.judge("past a limit" if limited else "failed", str(error))

    def compile_cuda(self, outcome: Outcome, cuda: bytes, plait_seconds: float) -> None:
        digest = hashlib.sha256(cuda).digest()
        if not self.nvrtc or digest in self.compiled:
            return
        self.announce(outcome, "NVRTC")
        start = time.thread_time()
        self.nvrtc.compile(cuda)
        for who, seconds in ("plait", plait_seconds), ("nvrtc", time.thread_time() - start):
            outcome.seconds[who] = outcome.seconds.get(who, 0) + seconds
        self.compiled.add(digest)

    def try_running(self, outcome: Outcome, kernel: Kernel, module: Any, bindings: list[Binding]) -> None:
        if not any(binding.access == "read_write" for binding in bindings):
            outcome.judge("compiled")
            return
        for wide in (False, True) if any(binding.access == "read" for binding in bindings) else (False,):
            self.compare_runs(outcome, kernel, module, make_contents(bindings, self.settings.seed, wide))

    def compare_runs(self, outcome: Outcome, kernel: Kernel, module: Any, inputs: Contents) -> None:
        groups, seconds = (1, 1, 1), self.settings.seconds
        self.announce(outcome, "reference")
        try:
            expected = self.reference.run(kernel, inputs, groups, seconds)
        except PlaitError as error:
            if error.kind != "timeout":
                raise
            outcome.judge("endless")
            return
        finally:
            findings = self.reference.take_findings()
        outcome.findings += [each for each in findings if each not in outcome.findings]
        outcome.wrote |= any(data != inputs[binding] for binding, data in expected.items())
        results = {}
        for name, device in self.devices.items():
            self.announce(outcome, name)
            results[name] = device.run(kernel, inputs, groups, DEVICE_SECONDS)
        if self.wgpu:
            self.announce(outcome, "wgpu's run")
            try:
                results["wgpu"] = self.wgpu.run(module, kernel, inputs, groups)
            except PeerError as error:
                outcome.judge("agreed alone", f"wgpu: {error}")
        else:
            outcome.judge("agreed alone")
        self.judge_results(outcome, expected, results, findings)

    def judge_results(
        self, outcome: Outcome, expected: Contents, results: dict[str, Contents], findings: list[Finding]
    ) -> None:
        found = {name: find_difference(expected, got, ieee=not name.startswith("w")) for name, got in results.items()}
        differing = {name: difference for name, difference in found.items() if difference}
        ours = [name for name in differing if name != "wgpu"]
        causes = [each.text for each in findings if differing and each.leaves_results_open()]
        if causes:
            verdict = "races"
        elif not ours:
            verdict = "wgpu differs" if differing else "agreed"
        elif "wgpu" in results and not any(find_difference(results["wgpu"], results[x], ieee=False) for x in ours):
            verdict = "split"
        else:
            verdict = "devices differ"
        outcome.judge(verdict, *causes[:1], *(f"{name}: {difference}" for name, difference in differing.items()))
