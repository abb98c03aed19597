// Each invocation reads an element that another writes, if the two bindings overlap.
@group(0) @binding(0) var<storage, read> a: array<i32>;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] = a[arrayLength(&a) - 1 - id.x];
}
