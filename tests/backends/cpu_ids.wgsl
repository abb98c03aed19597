// Each invocation mixes some of its ids into its own word. The rows have a word to spare, which none may touch.
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(size.x, size.y, size.z)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
        @builtin(local_invocation_index) index: u32, @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) count: vec3u) {
  var mixed = source[0];
  // each
  mixed = mixed * 1009 + $;
  // end
  out[(id.z * count.y * size.y + id.y) * (count.x + 1) * size.x + id.x] += mixed;
}
