// Each invocation checks its ids against each other, and counts itself in its own cell.
// groups: 3 2 4
// bind cells: 0*720
// after cells: 1*720
struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) count: vec3u }
@group(0) @binding(0) var<storage, read_write> cells: array<array<array<u32, 15>, 6>>;

@compute @workgroup_size(5, 3, 2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
        @builtin(local_invocation_index) t: u32, ids: Ids) {
  let agree = all(id == ids.group * vec3u(5, 3, 2) + local) && t == local.x + 5 * local.y + 15 * local.z;
  cells[id.z][id.y][id.x] += u32(agree);
  if (all(id == vec3u(14, 4, 7))) {
    put3(local);     //= 4 1 1
    put(t);          //= 24
    put3(ids.group); //= 2 1 3
    put3(ids.count); //= 3 2 4
  }
}
