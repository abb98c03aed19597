@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(64)
fn twice(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = 2 * a[id.x];
}

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = a[id.x] + b[id.x];
}
