// Each workgroup has a divisor of its own, and dividends on both sides of its multiples.
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
const edges = array(0u, 1, 2, 3, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFFF);

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  let y = select(source[group.x] >> (group.x % 32), edges[group.x], group.x < 8);
  let x = select(source[t] / y * y + t % 3 - 1, edges[t], t < 8);
  var mixed = 0u;
  // each
  mixed = mixed * 1009 + ($);
  // end
  out[group.x * 64 + t] = mixed;
}
