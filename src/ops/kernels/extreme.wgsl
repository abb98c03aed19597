// The first greatest or smallest element of each chunk, and its place. An earlier pass gives the places of x's own.
@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let job = find_job(me);
  if !job.exists { return; }
  var best = Number();
  var best_key = 0u;
  var best_place = NOWHERE;
  for (var first = job.first + own_place(me); first < job.end; first += 4 * ROUND) {
    var quads: array<vec4<Number>, 4>;
    for (var i = 0u; i < 4; i++) { quads[i] = x_quad(job, first + i * ROUND); }
    for (var i = 0u; i < 16; i++) {
      let value = quads[i / 4][i % 4];
      let place = first + i / 4 * ROUND + i % 4 * SPREAD;
      let key = select(key_of(value), 0xffffffff, is_nan(value));
      let wins = place < job.end && (key > best_key || best_place == NOWHERE);
      best = select(best, value, wins);
      best_key = select(best_key, key, wins);
      best_place = select(best_place, place, wins);
    }
  }
  let is_best = team_max(me, best_key) == best_key;
  if ~team_max(me, select(0, ~best_place, is_best)) != best_place { return; }
  if places_given { best_place = u32(places_load(job.start.z + best_place * params.steps.z)); }
  out_store(job.start.y + job.chunk * params.steps.y, out_value(best));
  out_places_store(job.start.w + job.chunk * params.steps.w, out_places_value(best_place));
}
