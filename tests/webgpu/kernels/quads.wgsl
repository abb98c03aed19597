// Reads runs of words that start on, off and past a multiple of four, by indices that wrap, and around a store.
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
var<workgroup> tile: array<u32, 62>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32) {
    tile[t] = t * t + 1;
    workgroupBarrier();
    var sum = tile[t];
    for (var i = 0u; i < 8; i++) { sum = sum * 3 + tile[t * 4 + i + 2]; }
    for (var i = 0u; i < 4; i++) { sum = sum * 5 + tile[(t + 0x40000000) * 4 + i] + tile[(t << 3) + 0xFFFFFFF8 + i]; }
    workgroupBarrier();
    sum += tile[t * 4] + tile[t * 4 + 1];
    tile[t * 4 + 2] = sum;
    out[t] = tile[t * 4 + 2] + tile[t * 4 + 3] + sum;
}
