// Only some invocations reach each barrier, and some reach more of them than others. WGSL forbids that.
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
var<workgroup> shared_words: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(global_invocation_id) id: vec3u) {
    out[id.x] = id.x;
    if (t % 16 == 3 || t >= 56) { return; }
    for (var round = 0u; round < t / 8; round++) {
        shared_words[t] += shared_words[63 - t];
        workgroupBarrier();
    }
    if (t < 20) { workgroupBarrier(); }
}
