// No trip count is the distance to the bound over the step. Each body is too long for plait itself to unroll.
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
// bind data: 0*40
// after data: 4*8 10*8 4*8 10*8 2*8

fn count(first: u32) {
  data[first]++; data[first + 1]++; data[first + 2]++; data[first + 3]++;
  data[first + 4]++; data[first + 5]++; data[first + 6]++; data[first + 7]++;
}

fn is_large(i: u32) -> bool { if i > 6 { return true; } return false; }
fn is_small(x: f32) -> bool { if x <= 1 { return true; } return false; }

@compute @workgroup_size(1) fn main() {
  for (var i = U(0xfffffff9); i > 6; i += 2) { count(0); }
  for (var x = F(0); x <= 1; x += 0.1) { count(8); }
  for (var i = U(0xfffffff9); is_large(i); i += 2) { count(16); }
  for (var x = F(0); is_small(x); x += 0.1) { count(24); }
  for (var i = U(0xfffffff9); i < 0xffffffff; i += 4) { if i <= 12 { break; } count(32); }
}
