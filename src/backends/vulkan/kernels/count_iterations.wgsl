// Counts in words[1] how many of words[0] iterations the driver really runs. Older lavapipes stop early.
@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;

@compute @workgroup_size(1)
fn main() {
  let wanted = atomicLoad(&words[0]);
  for (var i = 0u; i < wanted; i++) { atomicAdd(&words[1], 1u); }
}
