// Leaves x as it is. A test declares T.
@group(0) @binding(0) var<storage, read_write> x: T;

@compute @workgroup_size(1)
fn main() {
  _ = &x;
}
