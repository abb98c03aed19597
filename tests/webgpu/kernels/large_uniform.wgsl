// Its uniform is too large for push constants, and has an index that varies.
@group(0) @binding(0) var<uniform> table: array<vec4i, 32>;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] += table[id.x / 4][id.x % 4];
}
