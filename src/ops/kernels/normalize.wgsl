// Softmax and the norms: find a line's centre, sum something of the distances from it, and scale. Each member keeps its
// first KEPT quads in registers, and with HAS_REST reads the later ones again for each of the three steps.
const SOFTMAX = 0u;
const RMS_NORM = 1u;
const LAYER_NORM = 2u;
const IS_SHORT = KEPT <= 4; // so that there are registers to load the weights along with x

fn toward_centre(so_far: vec4f, quad: vec4f, exists: vec4<bool>) -> vec4f {
  if KIND == SOFTMAX { return select(so_far, max(so_far, quad), exists); }
  return so_far + quad;
}

// The greatest element, zero, or the mean.
fn find_centre(me: Member, own: vec4f) -> f32 {
  if KIND == RMS_NORM { return 0; }
  if KIND == LAYER_NORM { return team_sum(me, total(own)) / f32(params.length); }
  let bits = bitcast<u32>(max(max(own.x, own.y), max(own.z, own.w)));
  let key = team_max(me, select(bits | 0x80000000, ~bits, bits >= 0x80000000));
  return bitcast<f32>(select(~key, key & 0x7fffffff, key >= 0x80000000));
}

fn unscaled(quad: vec4f, exists: vec4<bool>, centre: f32) -> vec4f {
  if KIND == SOFTMAX { return select(vec4f(), exp(quad - centre), exists); }
  return select(vec4f(), quad - centre, exists);
}

fn term(quad: vec4f) -> vec4f { return select(quad * quad, quad, KIND == SOFTMAX); }

struct Affine { weight: vec4f, bias: vec4f }

fn affine_at(job: Job, place: u32) -> Affine {
  let at = job.start + place * params.steps;
  let steps = SPREAD * params.steps;
  return Affine(weight_load4(at.z, steps.z, quad_count(job, place)), bias_load4(at.w, steps.w, quad_count(job, place)));
}

fn finish(job: Job, place: u32, scaled: vec4f, affine: Affine) {
  var result = scaled;
  if weight_given { result *= affine.weight; }
  if bias_given { result += affine.bias; }
  out_store4(job.start.y + place * params.steps.y, SPREAD * params.steps.y, quad_count(job, place), result);
}

@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let job = find_job(me);
  if !job.exists { return; }
  let own = own_place(me);
  let rest = own + KEPT * ROUND;
  var kept: array<vec4f, KEPT>;
  var affines: array<Affine, KEPT>;
  for (var i = 0u; i < KEPT && IS_SHORT; i++) { affines[i] = affine_at(job, own + i * ROUND); }
  let share = 1 / f32(params.length);
  var partial = vec4(select(0, LOWEST, KIND == SOFTMAX));
  for (var i = 0u; i < KEPT; i++) {
    kept[i] = x_quad(job, own + i * ROUND);
    partial = toward_centre(partial, kept[i], quad_exists(job, own + i * ROUND));
  }
  for (var place = rest; KIND != RMS_NORM && HAS_REST != 0 && place < job.end; place += ROUND) {
    partial = toward_centre(partial, x_quad(job, place), quad_exists(job, place));
  }
  let centre = find_centre(me, partial);

  partial = vec4f();
  for (var i = 0u; i < KEPT; i++) {
    kept[i] = unscaled(kept[i], quad_exists(job, own + i * ROUND), centre);
    partial += term(kept[i]);
  }
  for (var place = rest; HAS_REST != 0 && place < job.end; place += ROUND) {
    partial += term(unscaled(x_quad(job, place), quad_exists(job, place), centre));
  }
  let sum = team_sum(me, total(partial));
  let scale = select(inverseSqrt(sum * share + params.number), 1 / sum, KIND == SOFTMAX);

  for (var i = 0u; i < KEPT; i++) {
    if !IS_SHORT { affines[i] = affine_at(job, own + i * ROUND); }
    finish(job, own + i * ROUND, kept[i] * scale, affines[i]);
  }
  for (var place = rest; HAS_REST != 0 && place < job.end; place += ROUND) {
    finish(job, place, unscaled(x_quad(job, place), vec4(true), centre) * scale, affine_at(job, place));
  }
}
