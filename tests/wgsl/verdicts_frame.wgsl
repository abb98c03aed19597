// The indented sources of verdicts/ go before the last brace.
struct Pair { first: u32, second: f32 }
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@group(0) @binding(1) var<storage> data: array<f32>;
@group(0) @binding(2) var<uniform> pair: Pair;
@group(0) @binding(3) var<storage, read_write> bytes: array<u8>;
var<workgroup> counter: atomic<u32>;
var<workgroup> flag: u32;
var<private> own: u32;

fn twice(x: u32) -> u32 { return 2 * x; }
fn put(to: ptr<function, u32>, x: u32) { *to = x; }
fn sync() { workgroupBarrier(); }
fn sync_if(x: u32) { if x == 0 { workgroupBarrier(); } }
fn sync_if_held(x: ptr<function, u32>) { sync_if(*x); }

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u,
        @builtin(subgroup_id) subgroup: u32) {
}
