// What the copies of stage.wgsl share. They follow it, with all_stages().
@group(0) @binding(0) var<storage, read_write> data: array<vec4f>;
var<workgroup> tile: array<vec4f, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32) {
  data[lane] = all_stages(lane, vec4f());
}
