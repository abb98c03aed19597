// A running sum that reads x once, after lines.wgsl. A workgroup keeps one chunk in registers, posts its total, and
// waits for those of the chunks before it. WGSL does not promise that such a wait ends, but cuda and the host do: chunks
// are handed out as workgroups start, so each that is waited for belongs to one that runs.
//
// The totals are added in a fixed order, and in no chain: a member takes one earlier chunk of the same band of TEAM
// chunks, and every TEAM-th earlier band. A band's total is posted by its last chunk.
const QUADS = 8u;
const POSTED = 0x10000u;

// The board starts as zeros. Its first word counts the workgroups. A post is two words that each hold half a number,
// and each say that they do, so their order does not matter. A line has one for each chunk, then one for each band.
var<workgroup> ticket: u32;

fn post(place: u32, value: Number) {
  atomicStore(&board_data[2 + 2 * place], POSTED | (bitcast<u32>(value) & 0xffff));
  atomicStore(&board_data[3 + 2 * place], POSTED | (bitcast<u32>(value) >> 16));
}

fn wait_for(place: u32) -> Number {
  var halves = vec2u();
  while (halves.x & halves.y & POSTED) == 0 {
    halves = vec2(atomicLoad(&board_data[2 + 2 * place]), atomicLoad(&board_data[3 + 2 * place]));
  }
  return bitcast<Number>((halves.x & 0xffff) | (halves.y << 16));
}

fn find_carry(me: Member, line: u32, chunk: u32, own_total: Number) -> Number {
  let chunks = line * (params.chunks + params.chunks / TEAM);
  let bands = chunks + params.chunks;
  if me.local == 0 { post(chunks + chunk, own_total); }
  var part = Number();
  if me.local < chunk % TEAM { part = wait_for(chunks + chunk / TEAM * TEAM + me.local); }
  let in_band = team_sum(me, part);
  if me.local == 0 && chunk % TEAM == TEAM - 1 { post(bands + chunk / TEAM, in_band + own_total); }
  part = Number();
  for (var band = me.local; band < chunk / TEAM; band += TEAM) { part += wait_for(bands + band); }
  return team_sum(me, part) + in_band;
}

@compute @workgroup_size(WORKGROUP)
fn main(me: Member) {
  if me.local == 0 { ticket = atomicAdd(&board_data[0], 1); }
  let number = workgroupUniformLoad(&ticket);
  let line = number / params.chunks;
  let chunk = number % params.chunks;
  let start = locate(line);
  let first = chunk * params.chunk + 4 * (me.subgroup * me.lanes * QUADS + me.lane);
  var kept: array<vec4<Number>, QUADS>;
  for (var i = 0u; i < QUADS; i++) {
    let place = first + 4 * i * me.lanes;
    kept[i] = x_load4(start.x + place * params.steps.x, params.steps.x, left_of(params.length, place));
  }
  var so_far = Number();
  for (var i = 0u; i < QUADS; i++) {
    for (var j = 1u; j < 4; j++) { kept[i][j] += kept[i][j - 1]; }
    let before = subgroupExclusiveAdd(kept[i].w);
    let all = subgroupShuffle(before + kept[i].w, me.lanes - 1);
    kept[i] += so_far + before;
    so_far += all;
  }
  let sums = among_subgroups(me, so_far);
  let carry = find_carry(me, line, chunk, sums.all);
  for (var i = 0u; i < QUADS; i++) {
    let place = first + 4 * i * me.lanes;
    out_store4(start.y + place * params.steps.y, params.steps.y, left_of(params.length, place),
               carry + sums.before + kept[i]);
  }
}
