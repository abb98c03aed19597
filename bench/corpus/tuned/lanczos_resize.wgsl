// Resizes an image with a Lanczos filter, which widens when the image shrinks.
struct Params { source_size: vec2u, output_size: vec2u, lobes: f32 }

@group(0) @binding(0) var<storage, read> source: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> resized: array<vec4f>;
@group(0) @binding(2) var<uniform> params: Params;

const PI = 3.14159265;

fn lanczos(x: f32) -> f32 {
  if (abs(x) < 1e-3) { return 1.0; }
  if (abs(x) >= params.lobes) { return 0.0; }
  let angle = PI * x;
  return params.lobes * sin(angle) * sin(angle / params.lobes) / (angle * angle);
}

@compute @workgroup_size(16, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (any(id.xy >= params.output_size)) { return; }
  let ratio = vec2f(params.source_size) / vec2f(params.output_size);
  let scale = max(ratio, vec2f(1.0));
  let centre = (vec2f(id.xy) + 0.5) * ratio - 0.5;
  let first = vec2u(max(ceil(centre - params.lobes * scale), vec2f(0.0)));
  let last = min(vec2u(centre + params.lobes * scale), params.source_size - 1u);

  var sum = vec4f();
  var total = 0.0;
  for (var y = first.y; y <= last.y; y++) {
    let row_weight = lanczos((f32(y) - centre.y) / scale.y);
    for (var x = first.x; x <= last.x; x++) {
      let weight = row_weight * lanczos((f32(x) - centre.x) / scale.x);
      sum += weight * source[y * params.source_size.x + x];
      total += weight;
    }
  }
  resized[id.y * params.output_size.x + id.x] = sum / total;
}
