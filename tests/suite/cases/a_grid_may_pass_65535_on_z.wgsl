// Every layer flips its own bit once.
// groups: 1 1 131104
// bind layers: 0*8194
// after layers: 0xffffffff*8194
@group(0) @binding(0) var<storage, read_write> layers: array<atomic<u32>>;

@compute @workgroup_size(1, 1, 2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) count: vec3u) {
  atomicXor(&layers[id.z / 32], 1u << (id.z % 32));
  if (id.z == 2 * count.z - 1) { put3(group); put3(count); } //= 0 0 131103 1 1 131104
}
