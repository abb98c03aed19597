// Tells how many of the rounds that it asks for the driver really runs.
@group(0) @binding(0) var<uniform> wanted: vec4u;
@group(0) @binding(2) var<storage, read_write> answer: atomic<u32>;

@compute @workgroup_size(1)
fn plait_main() {
  for (var round = 0u; round < wanted.x; round++) { atomicStore(&answer, round + 1u); }
}
