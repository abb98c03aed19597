"""The tool that runs folders of shaders tells agreement from each kind of miss."""

import json
import sys
from pathlib import Path

from program import BUILD, ROOT, call

OUT = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;"
MAIN = "@compute @workgroup_size(1) fn main()"
SHADERS = {
    "agreed": (ROOT / "bench/kernels/saxpy.wgsl").read_text(),
    "agreed alone": f"{OUT} var<push_constant> x: u32; {MAIN} {{ out[0] = x + 9; }}",
    "compiled": f"{MAIN} {{}}",
    "endless": f"{OUT} {MAIN} {{ while out[0] > 0 {{ out[1]++; }} }}",
    "no kernel": "const a = 1;",
    "races": f"""{OUT} @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{
        out[i + 1] = out[i] + 1000; }}""",
    "texture": f"@group(0) @binding(0) var t: texture_2d<f32>; {MAIN} {{ _ = textureDimensions(t); }}",
    "wgpu differs": f"{OUT} {MAIN} {{ var a = array(7u, 8u); out[0] = a[out[1] + 2]; }}",  # it clamps the index
}


def run_shaders(shaders, *options, status=0):
    Path("folder").mkdir()
    for name, text in shaders.items():
        Path(f"folder/{name}.wgsl").write_text(text)
    tool = (sys.executable, ROOT / "tools/run_shaders.py", "--build", BUILD, "--timeout", "0.5")
    printed = call(*tool, *options, "folder", "--report", "report.jsonl", status=status).stdout
    outcomes = [json.loads(line) for line in Path("report.jsonl").read_text().splitlines()]
    return printed, {Path(each["path"]).stem: each["verdict"] for each in outcomes if each["counts"]}


def test_each_shader_that_wgpu_accepts_gets_its_verdict():
    printed, verdicts = run_shaders({**SHADERS, "invalid": "const a = b;"})
    assert verdicts == {name: name for name in SHADERS}
    assert "9 shaders; wgpu accepts 8" in printed
    assert "races.wgsl:2: race on 'out'" in printed
    assert "shaders with findings: 1 index, 1 race" in printed
    assert "out+0: 8, not 0" in printed


def test_without_wgpu_several_jobs_compare_plaits_devices_alone(monkeypatch):
    Path("wgpu.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    shaders = {name: SHADERS[name] for name in ("agreed", "compiled", "wgpu differs")} | {"invalid": "const a = b;"}
    printed, verdicts = run_shaders(shaders, "--no-wgpu", "--jobs", "2", "--devices", "cpu")
    assert verdicts == {"agreed": "agreed alone", "compiled": "compiled", "wgpu differs": "agreed alone"}
    assert "4 shaders; plait finds valid 3" in printed
    assert "invalid.wgsl: refused" in printed


def test_a_shader_that_only_wgpu_accepts_is_a_miss():
    arrays = "struct S { a: u32 } @group(0) @binding(0) var<storage> a: binding_array<S, 2>;"
    printed, verdicts = run_shaders({"arrays": arrays}, status=1)
    assert verdicts == {"arrays": "refused"}
    assert "arrays of buffers" in printed
