// Every row flips its own bit once.
// groups: 2 70016 1
// bind rows: 0*4376
// after rows: 0xffffffff*4376
@group(0) @binding(0) var<storage, read_write> rows: array<atomic<u32>>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) count: vec3u) {
  atomicXor(&rows[group.y / 32 * 2 + id.x], 1u << (id.y % 32));
  if (id.x == 1 && id.y == count.y - 1) { put3(group); put3(count); } //= 1 70015 0 2 70016 1
}
