// A device may have instructions for some sizes and emulate the others, and chooses for a whole kernel at once.
// bind data: 1.0*241 2.0*15
// bind copy: 0*256
// after copy: 2.0*15 0*241
enable subgroup_matrix;
@group(0) @binding(0) var<storage> data: array<f32>;
@group(0) @binding(1) var<storage, read_write> copy: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(subgroup_id) subgroup: u32) {
  if subgroup > 0 { return; }
  let last_row = subgroupMatrixLoad<subgroup_matrix_result<f32, 16, 16>, row_major>(&data, 241, 16);
  subgroupMatrixStore<row_major>(&copy, 0, last_row, 16);
}
