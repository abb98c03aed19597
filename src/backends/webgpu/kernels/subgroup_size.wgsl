// Tells the driver's subgroup size.
@group(0) @binding(2) var<storage, read_write> answer: u32;

@compute @workgroup_size(128)
fn plait_main(@builtin(subgroup_size) size: u32) {
  answer = size;
}
