override limit: u32 = 8;
@group(0) @binding(0) var<storage, read_write> x: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x < limit { workgroupBarrier(); } // every invocation comes here, but WGSL's analysis cannot know
  x[id.x] = 1;
}
