struct Params {
  gain: f32,
  shift: vec3f,
}

override bias: f32 = 0;
@id(7) override lanes: u32 = 64;

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(1) @binding(0) var<uniform> params: Params;
@group(1) @binding(1) var<storage> spare: array<u32, 4>;

@compute @workgroup_size(lanes) @diagnostic(off, plait.index_range)
fn main(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = a[id.x] * params.gain + params.shift.y + bias;
}
