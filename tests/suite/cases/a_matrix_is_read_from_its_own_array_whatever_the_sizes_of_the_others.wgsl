// A driver may put `panel` straight after an array whose size is no multiple of 16 bytes.
// bind found: 0
// after found: 0
enable f16;
enable subgroup_matrix;
@group(0) @binding(0) var<storage, read_write> found: atomic<u32>;
var<workgroup> word: u32;
var<workgroup> bytes: array<u8, 40>;
var<workgroup> panel: array<f16, 256>;
var<workgroup> halves: array<f16, 3>;
var<workgroup> copy: array<f16, 256>;
alias Matrix = subgroup_matrix_left<f16, 16, 16>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
  for (var i = t; i < 256; i += 64) { panel[i] = f16(i); }
  if t < 40 { bytes[t] = 1; }
  if t < 3 { halves[t] = 2; }
  if t == 0 { word = 3; }
  workgroupBarrier();
  if subgroup == 0 { subgroupMatrixStore<row_major>(&copy, 0, subgroupMatrixLoad<Matrix, row_major>(&panel, 0, 16), 16); }
  workgroupBarrier();
  for (var i = t; i < 256; i += 64) { if copy[i] != f16(i) { atomicAdd(&found, 1); } }
  if bytes[t % 40] + u32(halves[t % 3]) + word != 6 { atomicAdd(&found, 1); }
}
