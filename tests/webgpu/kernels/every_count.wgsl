// Sums `count` words from its own on, or up to the first that is 77. Words past the end count as zeros.
@group(0) @binding(0) var<storage> words: array<i32>;
@group(0) @binding(1) var<uniform> count: i32;
@group(0) @binding(2) var<storage, read_write> sums: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0;
    for (var i = i32(id.x); i < i32(id.x) + count; i++) {
        if words[i] == 77 { break; }
        sum += words[i];
    }
    sums[id.x] = sum;
}
