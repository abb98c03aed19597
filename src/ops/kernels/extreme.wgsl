// The first greatest or smallest element of each chunk, and its place. An earlier pass gives the places of x's own.
@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let job = find_job(me);
  if !job.exists { return; }
  var best = Number();
  var best_key = 0u;
  var best_place = NOWHERE;
  for (var place = job.first + own_place(me); place < job.end; place += ROUND) {
    let quad = x_quad(job, place);
    for (var i = 0u; i < 4; i++) {
      let key = select(key_of(quad[i]), 0xffffffff, is_nan(quad[i]));
      let wins = place + i * SPREAD < job.end && (key > best_key || best_place == NOWHERE);
      best = select(best, quad[i], wins);
      best_key = select(best_key, key, wins);
      best_place = select(best_place, place + i * SPREAD, wins);
    }
  }
  let is_best = team_max(me, best_key) == best_key;
  if ~team_max(me, select(0, ~best_place, is_best)) != best_place { return; }
  if places_given { best_place = u32(places_load(job.start.z + best_place * params.steps.z)); }
  out_store(job.start.y + job.chunk * params.steps.y, out_value(best));
  out_places_store(job.start.w + job.chunk * params.steps.w, out_places_value(best_place));
}
