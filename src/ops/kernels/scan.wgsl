// The running sum through each chunk, from the carry of the chunks before it. Here a quad is always four neighbours.
struct Sums { before: Number, all: Number }

// Of a value that each subgroup of the team has.
fn among_subgroups(me: Member, value: Number) -> Sums {
  if me.subgroups == 1 { return Sums(0, value); }
  team_share(me, bitcast<u32>(value));
  var sums = Sums();
  for (var i = 0u; i < me.subgroups; i++) {
    if i == me.subgroup { sums.before = sums.all; }
    sums.all += bitcast<Number>(team_parts[i]);
  }
  return sums;
}

fn team_scan(me: Member, value: Number) -> Sums {
  if TEAM == 1 { return Sums(0, value); }
  let sums = among_subgroups(me, subgroupAdd(value));
  return Sums(subgroupExclusiveAdd(value) + sums.before, sums.all);
}

fn neighbours(job: Job, place: u32) -> vec4<Number> {
  return x_load4(job.start.x + place * params.steps.x, params.steps.x, left_of(job.end, place));
}

@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  let job = find_job(me);
  if !job.exists { return; }
  let own = select(4 * (me.subgroup * me.lanes + me.lane), 0, TEAM == 1);
  var carry = Number(carries_load(select(NOWHERE, job.start.z + (job.chunk - 1) * params.steps.z, job.chunk > 0)));
  var next = neighbours(job, job.first + own);
  for (var first = job.first; first < job.end; first += ROUND) {
    var quad = next;
    next = neighbours(job, first + ROUND + own);
    for (var i = 1u; i < 4; i++) { quad[i] += quad[i - 1]; }
    let sums = team_scan(me, quad.w);
    out_store4(job.start.y + (first + own) * params.steps.y, params.steps.y, left_of(job.end, first + own),
               carry + sums.before + quad);
    carry += sums.all;
  }
}
