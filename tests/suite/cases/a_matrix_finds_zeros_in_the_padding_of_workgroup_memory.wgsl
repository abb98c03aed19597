// Stores cover the tile but for each vec3's padding. Each workgroup then leaves rubbish there for the next.
// groups: 64 1 1
// bind found: 0
// after found: 0
enable subgroup_matrix;
@group(0) @binding(0) var<storage, read_write> found: atomic<u32>;
var<workgroup> tile: array<vec3f, 64>;
var<workgroup> copy: array<f32, 64>;
alias Matrix = subgroup_matrix_result<f32, 8, 8>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
  tile[t] = vec3f(1);
  copy[t] = 1;
  workgroupBarrier();
  if subgroup == 0 {
    subgroupMatrixStore<row_major>(&copy, 0, subgroupMatrixLoad<Matrix, row_major>(&tile, 0, 2), 8);
    subgroupMatrixStore<row_major>(&tile, 0, Matrix(7), 2);
  }
  workgroupBarrier();
  if copy[t] != select(1.0, 0.0, t % 4 == 3) { atomicAdd(&found, 1); }
}
