// The kernel of test_builtins.py, which declares T and R before it and fills in the rows.
@group(0) @binding(0) var<storage> arguments: array<array<vec4<T>, 3>>;
@group(0) @binding(1) var<storage, read_write> results: array<vec4<R>>;

fn put(i: u32, row: u32, value: vec4<R>) {
  results[row * arrayLength(&arguments) + i] = value;
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32,
        @builtin(subgroup_size) size: u32) {
  let i = id.x;
  let x = arguments[i][0];
  let y = arguments[i][1];
  let z = arguments[i][2];
  // rows
}
