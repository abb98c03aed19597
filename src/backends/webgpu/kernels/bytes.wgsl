// Copies or fills the bytes that WebGPU's own commands cannot: parts of words, and within one buffer.
struct Job {
  to: u32,      // these three are in bytes
  source: u32,
  size: u32,
  pattern: u32, // what a fill stores in each word
  copies: u32,
  invocations: u32,
}
@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(2) var<storage, read_write> to: array<u32>;
@group(0) @binding(3) var<storage, read_write> source: array<u32>; // since it may be the same buffer

@compute @workgroup_size(256)
fn plait_main(@builtin(global_invocation_id) id: vec3u) {
  let last = job.to + job.size - 1u;
  for (var word = job.to / 4u + id.x; word <= last / 4u; word += job.invocations) {
    var mask = 0xFFFFFFFFu;
    if word == job.to / 4u { mask &= 0xFFFFFFFFu << (8u * (job.to % 4u)); }
    if word == last / 4u { mask &= 0xFFFFFFFFu >> (8u * (3u - last % 4u)); }
    var value = job.pattern;
    if job.copies != 0u {
      // The first word may start before the source does. Those bytes wrap, are read from anywhere, and are masked.
      let at = 4u * word - job.to + job.source;
      let shift = 8u * (at % 4u);
      value = source[at / 4u] >> shift;
      if shift != 0u { value |= source[(at + 4u) / 4u] << (32u - shift); }
    }
    if mask != 0xFFFFFFFFu { value = (value & mask) | (to[word] & ~mask); }
    to[word] = value;
  }
}
