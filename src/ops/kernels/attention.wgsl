// A workgroup takes four queries that share a key head, one in each lane of a vector, through the keys a tile at a
// time, with a running softmax. In a tile each invocation scores one key, and then sums COLUMNS columns of the values.
struct Params {
  q: vec4u, k: vec4u, v: vec4u, out: vec4u, mask: vec4u, // strides
  batches: u32, key_heads: u32,
  sharing: u32, // heads for each key head
  queries: u32, keys: u32, width: u32, value_width: u32,
  key_count: u32, // its stride
  causal: u32, scale: f32,
}

const WORKGROUP = 64u;

var<workgroup> scores: array<vec4f, WORKGROUP>;
var<workgroup> weights: array<vec4f, WORKGROUP>;

struct Queries { batch: u32, heads: vec4u, tokens: vec4u }

fn starts(of_queries: Queries, strides: vec4u) -> vec4u {
  return of_queries.batch * strides.x + of_queries.heads * strides.y + of_queries.tokens * strides.z;
}

// For each query, how many of the first keys it may see.
fn find_reach(own: Queries) -> vec4u {
  var keys = params.keys;
  if key_count_given { keys = min(keys, u32(max(key_count_load(own.batch * params.key_count), 0))); }
  return keys - min(vec4(keys), (params.queries - 1 - own.tokens) * params.causal);
}

fn score(own: Queries, key_start: u32, key: u32, seen: vec4<bool>) -> vec4f {
  if !any(seen) { return vec4(LOWEST); }
  let q_start = starts(own, params.q);
  var sums: array<vec4f, 4>;
  for (var at = 0u; at < params.width; at += 4) {
    let part = k_load4(key_start + key * params.k.z + at * params.k.w, params.k.w, params.width - at);
    for (var i = 0u; i < 4; i++) {
      sums[i] = fma(q_load4(q_start[i] + at * params.q.w, params.q.w, params.width - at), part, sums[i]);
    }
  }
  let mask_at = starts(own, params.mask) + key * params.mask.w;
  let mask = vec4f(vec4(mask_load(mask_at.x), mask_load(mask_at.y), mask_load(mask_at.z), mask_load(mask_at.w)));
  let scaled = vec4(total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])) * params.scale;
  if MASK_HIDES != 0 { return select(vec4(LOWEST), scaled, seen & (mask != vec4f())); }
  return select(vec4(LOWEST), scaled + mask, seen & !(mask <= vec4(LOWEST)));
}

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) local: u32) {
  let row_count = params.sharing * params.queries;
  let row_tiles = divide_up(row_count, 4);
  let column_tiles = divide_up(params.value_width, COLUMNS * WORKGROUP);
  let tile = group_number(group, groups) / column_tiles;
  let first_column = group_number(group, groups) % column_tiles * COLUMNS * WORKGROUP + local;
  let key_head = tile / row_tiles % params.key_heads;
  let batch = tile / row_tiles / params.key_heads;
  if batch >= params.batches { return; }
  let first_row = tile % row_tiles * 4;
  let rows = min(first_row + LANES, vec4(row_count - 1));
  let own = Queries(batch, key_head * params.sharing + rows % params.sharing, rows / params.sharing);
  let reach = find_reach(own);
  let value_start = batch * params.v.x + key_head * params.v.y;

  var most = vec4(LOWEST);
  var weight_sum = vec4f();
  var sums: array<vec4f, COLUMNS>;
  for (var first = 0u; first < reach.w; first += WORKGROUP) {
    let count = min(reach.w - first, WORKGROUP);
    let mine = score(own, batch * params.k.x + key_head * params.k.y, first + local, vec4(first + local) < reach);
    scores[local] = mine;
    workgroupBarrier();
    let before = most;
    for (var i = 0u; i < count; i++) { most = max(most, scores[i]); }
    weights[local] = select(exp(mine - most), vec4f(), mine <= vec4(LOWEST));
    workgroupBarrier();
    let fade = select(exp(before - most), vec4f(), before <= vec4(LOWEST));
    weight_sum *= fade;
    for (var j = 0u; j < COLUMNS; j++) { sums[j] *= fade; }
    for (var i = 0u; i < count; i++) {
      let weight = weights[i];
      weight_sum += weight;
      for (var j = 0u; j < COLUMNS; j++) {
        let at = value_start + (first + i) * params.v.z + (first_column + j * WORKGROUP) * params.v.w;
        sums[j] = fma(weight, vec4(v_load(at)), sums[j]);
      }
    }
  }
  let out_start = starts(own, params.out);
  for (var j = 0u; j < COLUMNS; j++) {
    let column = first_column + j * WORKGROUP;
    let result = select(sums[j] / weight_sum, vec4f(), weight_sum == vec4f());
    for (var i = 0u; i < 4; i++) {
      if column < params.value_width && first_row + i < row_count {
        out_store(out_start[i] + column * params.out.w, result[i]);
      }
    }
  }
}
