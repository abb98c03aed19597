enable plait_printf;

@group(0) @binding(0) var<storage, read_write> x: array<u32>;

@compute @workgroup_size(2)
fn race(@builtin(local_invocation_index) i: u32) { x[0] = i; }

@compute @workgroup_size(2)
fn greet(@builtin(global_invocation_id) id: vec3u) { printf("x is %u\n", x[id.x]); }

// In lockstep each invocation loads before any stores, and on reference they take turns.
@compute @workgroup_size(4)
fn chain(@builtin(global_invocation_id) id: vec3u) { x[id.x + 1] = x[id.x]; }
