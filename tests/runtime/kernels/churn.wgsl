// Takes as long as its grid is large. Each workgroup adds 1 to the total, unless the generator ends on zero, which it
// never does.
@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) group: vec3u) {
    var state = group.x + 1;
    for (var round = 0; round < 10000; round++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    atomicAdd(&total, u32(state != 0));
}
