// 6,400 invocations: their count, the sum of their ids, the largest id, a count by retries, a count by way of
// workgroup memory, and a bit for each of the tickets that were drawn.
// groups: 100 1 1
// bind totals: 0*5
// after totals: 6400 20476800 6399 6400 6400
// bind tickets: 0*201
// after tickets: 0xffffffff*200 0
@group(0) @binding(0) var<storage, read_write> totals: array<atomic<u32>, 5>;
@group(0) @binding(1) var<storage, read_write> tickets: array<atomic<u32>>;
var<workgroup> arrived: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
  let ticket = atomicAdd(&totals[0], U(1));
  atomicXor(&tickets[ticket / 32], 1u << (ticket % 32));
  atomicAdd(&totals[1], id.x);
  atomicMax(&totals[2], id.x);
  var seen = 0u;
  for (var tries = 0; tries < 100000; tries++) {
    let attempt = atomicCompareExchangeWeak(&totals[3], seen, seen + 1);
    if (attempt.exchanged) { break; }
    seen = attempt.old_value;
  }
  atomicAdd(&arrived, 1);
  workgroupBarrier();
  if (t == 63) { atomicAdd(&totals[4], atomicLoad(&arrived)); }
}
