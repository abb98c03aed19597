// Not atomic, so dispatches that ran side by side would lose counts.
@group(0) @binding(0) var<storage, read_write> counts: array<i32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    counts[id.x] += 1;
}
