@group(0) @binding(0) var<storage, read_write> x: array<u32>;

@compute @workgroup_size(1)
fn main() {
  while x[0] == 0 { x[1] += 1; }
}
