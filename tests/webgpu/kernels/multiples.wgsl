// Each value becomes the remainder of a small multiple of it.
@group(0) @binding(0) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] = (f32(id.x + 1) * f32(id.x % 7 + 1)) % values[id.x];
}
