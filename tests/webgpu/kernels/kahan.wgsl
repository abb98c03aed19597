@group(0) @binding(0) var<storage> terms: array<f32>;
@group(0) @binding(1) var<storage, read_write> total: f32;

@compute @workgroup_size(1)
fn main() {
  var sum = 0f;
  var lost = 0f;
  for (var i = 0u; i < arrayLength(&terms); i++) {
    let term = terms[i] - lost;
    let next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  total = sum;
}
