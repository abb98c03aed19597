@group(0) @binding(0) var<storage, read_write> flag: array<atomic<u32>>;

@compute @workgroup_size(1)
fn main() { while atomicLoad(&flag[0]) == 0 { atomicStore(&flag[1], 1u); } }
