// A kernel too small to matter, so that its transfers are what is timed. n elements; groups (n / 256).
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = -a[id.x];
}
