// The kernel that the manual's snippets in C take for granted. They call its uniform by two names.
@group(0) @binding(0) var<uniform> UNIFORM: f32;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) { values[id.x] += UNIFORM; }
