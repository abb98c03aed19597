// Copies a matmul's operand into dense rows that are padded with zeros. An invocation writes one quad. The walk is over
// the padded shape, and its views are the operand and an element's index in its row.
struct Params { quads: u32, length: u32, stride: u32 }

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) local: u32) {
  let quad = group_number(group, groups) * 256 + local;
  if quad >= params.quads { return; }
  let at = locate(4 * quad);
  out_store4(4 * quad, 1, 4, x_load4(at.x, params.stride, left_of(params.length, at.y)));
}
