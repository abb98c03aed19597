// Ten different pointwise kernels, as a user would write them: one for each value of `which`.
override which: u32;
struct Params { gain: f32, count: u32 }
@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= params.count) { return; }
  let x = a[id.x];
  var y: f32;
  switch which {
    case 0: { y = x * params.gain; }
    case 1: { y = x - 0.5; }
    case 2: { y = max(x, 0.1 * x); }
    case 3: { y = x * x + params.gain; }
    case 4: { y = clamp(x, 0.0, 2.0); }
    case 5: { y = abs(1.75 - x); }
    case 6: { y = mix(x, params.gain, 0.25); }
    case 7: { y = select(x, -x, x > 0.5); }
    case 8: { y = x * (3.0 - 2.0 * x); }
    default: { y = x + params.gain; }
  }
  out[id.x] = y;
}
