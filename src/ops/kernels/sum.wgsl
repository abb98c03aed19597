// The sum of each chunk, over `number`.
@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let job = find_job(me);
  if !job.exists { return; }
  var sums = vec4<Number>();
  for (var place = job.first + own_place(me); place < job.end; place += 4 * ROUND) {
    sums += (x_quad(job, place) + x_quad(job, place + ROUND)) +
            (x_quad(job, place + 2 * ROUND) + x_quad(job, place + 3 * ROUND));
  }
  let sum = team_sum(me, (sums.x + sums.y) + (sums.z + sums.w));
  if team_rank(me) == 0 { out_store(job.start.y + job.chunk * params.steps.y, sum / Number(params.number)); }
}
