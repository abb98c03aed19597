// From bytes to bytes, each 1 greater.
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(2) var<uniform> sizes: vec4u;

@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3u) { output[id.x] = input[id.x] + 0x01010101; }
