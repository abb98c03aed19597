// Kernels of the conventions V1 and V2.
struct Lengths { input_bytes: u32, output_words: u32, third: u32, fourth: u32 }

@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(2) var<uniform> lengths: Lengths;
@group(0) @binding(3) var<storage> lookup: array<u32>;

// Tells what it was given, and leaves the later words alone.
@compute @workgroup_size(2, 3)
fn vyre_conform_main(@builtin(num_workgroups) groups: vec3u, @builtin(global_invocation_id) id: vec3u) {
  if any(id != vec3u()) { return; }
  output[0] = input[arrayLength(&input) - 1] + lengths.output_words * 0x1000000;
  output[1] = lengths.input_bytes;
  output[2] = lengths.third | lengths.fourth;
  output[3] = arrayLength(&input) * 100 + arrayLength(&output);
  output[4] = groups.x;
}

@compute @workgroup_size(64)
fn translate(@builtin(global_invocation_id) id: vec3u) {
  let byte = extractBits(input[id.x / 4], id.x % 4 * 8, 8);
  if id.x < lengths.input_bytes { output[id.x] = lookup[byte] + arrayLength(&lookup); }
}
