// A step that reads what another invocation of the last one wrote, and so cannot fuse. 4,096 elements; groups (16).
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = 0.5 * (a[(id.x + 257) % 4096] + b[id.x]);
}
