// Linear blend skinning of a crowd that shares one mesh: each vertex follows up to four bones of its character.
struct Params { vertices: u32, bones: u32 }
struct Vertex { position: vec3f, joints: u32, normal: vec3f, weights: u32 } // a byte for each joint and weight

@group(0) @binding(0) var<storage, read> mesh: array<Vertex>;
@group(0) @binding(1) var<storage, read> poses: array<mat4x4f>; // by character, then by bone
@group(0) @binding(2) var<storage, read_write> positions: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> normals: array<u32>;
@group(0) @binding(4) var<uniform> params: Params;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= params.vertices) { return; }
  let rest = mesh[id.x];
  let weights = unpack4x8unorm(rest.weights);
  var blend = mat4x4f();
  for (var k = 0u; k < 4u; k++) {
    if (weights[k] > 0.0) {
      blend += poses[id.y * params.bones + extractBits(rest.joints, 8u * k, 8u)] * weights[k];
    }
  }
  let at = id.y * params.vertices + id.x;
  positions[at] = blend * vec4f(rest.position, 1.0);
  let normal = mat3x3f(blend[0].xyz, blend[1].xyz, blend[2].xyz) * rest.normal;
  normals[at] = pack4x8snorm(vec4f(normalize(normal), 0.0));
}
