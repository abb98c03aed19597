// One vector's worth of invocations at any width, so that their order is that of the reference.
@group(0) @binding(0) var<storage> source: array<i32>;
@group(0) @binding(1) var<storage, read_write> out: array<atomic<i32>>;
var<workgroup> own: array<atomic<i32>, 2>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) t: u32) {
  var row = 0u;
  // each
  atomicStore(&out[row + 4 + t], atomic$(&out[row], source[row + t]));
  atomicStore(&out[row + 8 + t], atomic$(&out[row + 1 + t % 2], source[row + t]));
  if t != 1 { atomicStore(&out[row + 12 + t], atomic$(&out[row + 3], source[t])); }
  atomicStore(&out[row + 16 + t], atomic$(&own[t % 3], source[row + t]));
  workgroupBarrier();
  row += 64;
  // end
  let first = atomicCompareExchangeWeak(&out[40], 0x11111111, source[t]);
  atomicStore(&out[44 + t], first.old_value + i32(first.exchanged));
}
