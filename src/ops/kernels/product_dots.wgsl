// A team makes each element of a product that is too thin for tiles. Both sides are read along k.
alias Number = f32;

@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let batch = team_job(me) / (params.m * params.n);
  if batch >= params.batches { return; }
  begin(batch);
  // Neighbouring teams share a line of the longer side. Lone invocations read neighbouring columns.
  let job = team_job(me) % (params.m * params.n);
  let place = select(vec2(job / params.n, job % params.n), vec2(job % params.m, job / params.m),
                     TEAM > 1 && params.m < params.n);
  var sums = vec4f();
  for (var k = team_rank(me) * 4; k < params.k; k += TEAM * 4) { sums = fma(left(place.x, k), right(k, place.y), sums); }
  let sum = team_sum(me, total(sums));
  // With a constant count one store is left, and so one copy of what a recording folds in after it.
  if team_rank(me) == 0 { put(place.x, place.y, 1, vec4(sum)); }
}
