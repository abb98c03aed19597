// The snake activation, x + sin(a x)^2 / a, and its gradient.
@group(0) @binding(0) var<uniform> a: f32;
@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> upstream: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(256)
fn forward(@builtin(global_invocation_id) id: vec3u) {
  let wave = sin(a * x[id.x]);
  out[id.x] = x[id.x] + wave * wave / a;
}

@compute @workgroup_size(256)
fn backward(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = upstream[id.x] * (1 + sin(2 * a * x[id.x]));
}
