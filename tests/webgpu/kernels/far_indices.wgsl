// Each entry point reads one kind of memory at the index in `state`, and leaves there what it got.
@group(0) @binding(0) var<storage, read_write> state: u32;
@group(0) @binding(1) var<uniform> given: array<vec4u, 2>;
var<workgroup> tile: array<u32, 400>;
var<workgroup> bins: array<atomic<u32>, 4>;
const table = array(7u, 7u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u, 9u);

@compute @workgroup_size(1) fn in_workgroup() { tile[state % 400] = 7; state = tile[state]; }
@compute @workgroup_size(1) fn in_atomics() { atomicAdd(&bins[state], 7); state = atomicAdd(&bins[state], 1); }
@compute @workgroup_size(1) fn in_private() { var own: array<u32, 400>; own[state % 400] = 7; state = own[state]; }
@compute @workgroup_size(1) fn in_table() { state = table[state]; }
@compute @workgroup_size(1) fn in_uniform() { state = given[state].x; }
