// One pass of a separable blur over an RGBA8 image, along `direction`, with clamped edges.
struct Params { size: vec2i, direction: vec2i, radius: i32 }

@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read> weights: array<f32>; // from the centre outwards
@group(0) @binding(2) var<storage, read_write> blurred: array<u32>;
@group(0) @binding(3) var<uniform> params: Params;

fn texel(p: vec2i) -> vec4f {
  let q = clamp(p, vec2i(0), params.size - 1);
  return unpack4x8unorm(source[q.y * params.size.x + q.x]);
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let p = vec2i(id.xy);
  if (p.x >= params.size.x || p.y >= params.size.y) { return; }
  var sum = vec4f(0.0);
  for (var k = -params.radius; k <= params.radius; k++) {
    sum += weights[abs(k)] * texel(p + k * params.direction);
  }
  blurred[p.y * params.size.x + p.x] = pack4x8unorm(sum);
}
