@group(0) @binding(0) var<storage, read_write> points: array<vec3f>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  points[id.x] = cross(points[id.x], vec3f(1, 2, 3));
}
