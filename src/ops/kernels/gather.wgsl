// An invocation fetches one element. The walk goes through x, with its indexed axis held still, the indices and out.
struct Params { count: u32, length: u32, step: u32, claim_step: u32 }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= params.count { return; }
  let at = locate(id.x);
  let index = indices_load(at.y);
  out_store(at.z, x_load(select(NOWHERE, at.x + u32(index) * params.step, index >= 0 && u32(index) < params.length)));
}
