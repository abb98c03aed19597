// The Lomb-Scargle periodogram of each star's light curve, whose samples are unevenly spaced in time.
// A power is the share of the curve's variance that a sinusoid of that frequency explains.
struct Params { frequencies: u32 }
struct Sample { time: f32, flux: f32 } // a curve's fluxes have a mean of zero

@group(0) @binding(0) var<storage, read> offsets: array<u32>; // where each star's samples start
@group(0) @binding(1) var<storage, read> samples: array<Sample>;
@group(0) @binding(2) var<storage, read> angular_frequencies: array<f32>;
@group(0) @binding(3) var<storage, read_write> powers: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= params.frequencies) { return; }
  let omega = angular_frequencies[id.x];
  let first = offsets[id.y];
  let end = offsets[id.y + 1u];

  // Sums of products of the flux (y), the cosine (c) and the sine (s).
  var yy = 0.0;
  var yc = 0.0;
  var ys = 0.0;
  var cc = 0.0;
  var cs = 0.0;
  for (var i = first; i < end; i++) {
    let point = samples[i];
    let phase = omega * point.time;
    let c = cos(phase);
    let s = sin(phase);
    yy += point.flux * point.flux;
    yc += point.flux * c;
    ys += point.flux * s;
    cc += c * c;
    cs += c * s;
  }
  let count = f32(end - first);
  let ss = count - cc;

  // This shift of phase makes the cosine and the sine orthogonal over the samples.
  let shift = 0.5 * atan2(2.0 * cs, cc - ss);
  let c = cos(shift);
  let s = sin(shift);
  let in_phase = c * yc + s * ys;
  let quadrature = c * ys - s * yc;
  let norm = c * c * cc + 2.0 * c * s * cs + s * s * ss;
  powers[id.y * params.frequencies + id.x] =
      (in_phase * in_phase / norm + quadrature * quadrature / (count - norm)) / yy;
}
