// Sums the numbers from 0 to 255, and has a race: docs/debugging.md shows how to find it.
@group(0) @binding(0) var<storage, read_write> sum: u32;
var<workgroup> partial: array<u32, 256>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32) {
  partial[i] = i;
  workgroupBarrier();
  for (var half = 128u; half > 0; half /= 2) {
    if i < half {
      let other = partial[i + half];
      partial[i] += other;
    }
  }
  if i == 0 { sum = partial[0]; }
}
