// The tiled GEMM for any device. The problem's file gives the operands and takes the result; see gemm.wgsl.
//
// Tiling: a workgroup makes a TILE by TILE tile. Each invocation accumulates 4 by 4 elements in registers, or 8 by 8 in
// the largest tile, as one outer product for each k. A quad is four neighbouring elements in a vec4.
//
// Pipeline: workgroup memory is double-buffered. The next k-tile is fetched into registers while this one is
// multiplied, and is then stored to the other stage, so a k-tile costs one barrier. With PIPELINES, which is for a GPU,
// the loop over k is unrolled, and each fragment is loaded during the outer product before it, across that barrier too.
//
// Constants: TILE (32, 64 or 128) and TILE_K; PADS, 1 where workgroup memory has room for padding; CHUNK_K, the terms
// that are added in the accumulators, and KAHAN_K, those that are added before compensation is used (summation.wgsl).
// Each is 0 where k is no longer than that.
const QUADS = select(1u, 2u, TILE == 128);
const SIDE = TILE / 4 / QUADS; // in invocations
const THREADS = SIDE * SIDE;
const FETCHES = TILE * TILE_K / 4 / THREADS; // an invocation's quads of each operand's k-tile
const PITCH = TILE / 4 + PADS;               // a spare quad spreads a transposing store over the banks
const SLOT = TILE_K * PITCH;                 // one operand's k-tile, in quads; a stage has A's and then B's
// The k-tiles in an iteration. With two, each has constant addresses, which pays for the longer code unless k is short.
const UNROLL = select(1u, 2u, PIPELINES != 0 && (TILE == 128 || CHUNK_K != 0));
const OWN = 4 * QUADS * QUADS; // an invocation's quads of the tile

var<workgroup> staged: array<vec4f, 4 * SLOT>;

// Where an invocation's quad of that number starts in a k-tile: along m or n, and along k.
fn quad_origin(local: u32, number: u32, k_major: u32) -> vec2u {
  let width = select(TILE, TILE_K, k_major != 0) / 4;
  let at = vec2(local / width + number * (THREADS / width), local % width * 4);
  return select(at.yx, at, k_major != 0);
}

// An invocation's quads of the next k-tile.
struct Fetch { corner: vec2u, local: u32, k: u32, a: array<vec4f, FETCHES>, b: array<vec4f, FETCHES> }

fn fetch(next: ptr<function, Fetch>) {
  for (var i = 0u; i < FETCHES; i++) {
    let at = vec2(next.corner.x, next.k) + quad_origin(next.local, i, A_K_MAJOR);
    next.a[i] = fetch_a(at.x, at.y);
  }
  for (var i = 0u; i < FETCHES; i++) {
    let at = vec2(next.corner.y, next.k) + quad_origin(next.local, i, B_K_MAJOR);
    next.b[i] = fetch_b(at.y, at.x);
  }
  next.k = next_k(next.k);
}

// Both operands are stored with a row for each k. An invocation's quads lie constants apart.
fn store_quad(slot: u32, local: u32, number: u32, k_major: u32, quad: vec4f) {
  let at = quad_origin(local, 0, k_major);
  let offset = quad_origin(0, number, k_major);
  let first = slot * SLOT + at.y * PITCH + at.x / 4 + (offset.y * PITCH + offset.x / 4);
  if k_major == 0 {
    staged[first] = quad;
    return;
  }
  for (var i = 0u; i < 4; i++) { staged[first + i * PITCH][at.x % 4] = quad[i]; }
}

fn store_k_tile(next: ptr<function, Fetch>, stage: u32) {
  for (var i = 0u; i < FETCHES; i++) { store_quad(2 * stage, next.local, i, A_K_MAJOR, next.a[i]); }
  for (var i = 0u; i < FETCHES; i++) { store_quad(2 * stage + 1, next.local, i, B_K_MAJOR, next.b[i]); }
  workgroupBarrier();
}

// An invocation's elements of A and of B for one k.
struct Fragment { rows: array<vec4f, QUADS>, columns: array<vec4f, QUADS> }

fn load_fragment(fragment: ptr<function, Fragment>, stage: u32, k: u32, position: vec2u) {
  let first = 2 * stage * SLOT + vec2(0, SLOT) + position;
  for (var i = 0u; i < QUADS; i++) { fragment.rows[i] = staged[first.x + (k * PITCH + i * SIDE)]; }
  for (var i = 0u; i < QUADS; i++) { fragment.columns[i] = staged[first.y + (k * PITCH + i * SIDE)]; }
}

alias Accumulators = array<array<vec4f, QUADS>, 4 * QUADS>;

// Along one row and back along the next, so that each fma shares an operand with the one before it. A GPU then reads
// two registers for it, and not three.
fn add_two_rows(acc: ptr<function, Accumulators>, fragment: ptr<function, Fragment>, row: u32, elements: vec2f) {
  for (var j = 0u; j < QUADS; j++) { acc[row][j] = fma(elements.xxxx, fragment.columns[j], acc[row][j]); }
  for (var j = 0u; j < QUADS; j++) {
    let sum = &acc[row + 1][QUADS - 1 - j];
    *sum = fma(elements.yyyy, fragment.columns[QUADS - 1 - j].wzyx, (*sum).wzyx).wzyx;
  }
}

fn add_outer_product(acc: ptr<function, Accumulators>, fragment: ptr<function, Fragment>) {
  for (var i = 0u; i < QUADS; i++) {
    let rows = fragment.rows[i];
    add_two_rows(acc, fragment, 4 * i, rows.xy);
    add_two_rows(acc, fragment, 4 * i + 2, rows.zw);
  }
}

// Multiplies the k-tile in that stage, whose first fragment is loaded, and leaves the next one so in the other stage.
fn add_k_tile(acc: ptr<function, Accumulators>, next: ptr<function, Fetch>,
              fragments: ptr<function, array<Fragment, 2>>, stage: u32, position: vec2u) {
  fetch(next);
  if PIPELINES == 0 {
    for (var k = 0u; k < TILE_K; k++) {
      load_fragment(&fragments[0], stage, k, position);
      add_outer_product(acc, &fragments[0]);
    }
    store_k_tile(next, 1 - stage);
    return;
  }
  for (var k = 0u; k < TILE_K - 1; k++) {
    load_fragment(&fragments[(k + 1) % 2], stage, k + 1, position);
    add_outer_product(acc, &fragments[k % 2]);
  }
  store_k_tile(next, 1 - stage);
  load_fragment(&fragments[0], 1 - stage, 0, position);
  add_outer_product(acc, &fragments[1]);
}

// The plain sums of the recent chunks, and then the compensated totals.
alias Partials = array<array<vec4f, OWN>, 2>;

// Zero. For the largest tile no compiler knows that, so `Partials` stays out of the registers, where it has no room.
fn recent() -> u32 { return select(0, params.batches >> 31, TILE == 128); }

fn end_chunk(partials: ptr<function, Partials>, acc: ptr<function, Accumulators>, end: u32) {
  // A load may not pass a store to the same array, so four are issued before the first is needed.
  for (var first = 0u; first < OWN; first += 4) {
    var so_far: array<vec4f, 4>;
    for (var i = 0u; i < 4; i++) { so_far[i] = partials[recent()][first + i]; }
    for (var i = 0u; i < 4; i++) {
      let sum = &acc[(first + i) / QUADS][(first + i) % QUADS];
      partials[recent()][first + i] = so_far[i] + *sum;
      *sum = vec4f();
    }
  }
  if KAHAN_K != 0 && end % max(KAHAN_K, 1) == 0 {
    for (var i = 0u; i < OWN; i++) {
      var pending = partials[recent()][i];
      kahan_add4(&partials[1 - recent()][i], &pending);
      partials[recent()][i] = pending;
    }
  }
}

fn write_sums(acc: ptr<function, Accumulators>, partials: ptr<function, Partials>, corner: vec2u, position: vec2u) {
  for (var i = 0u; i < 4 * QUADS; i++) {
    for (var j = 0u; j < QUADS; j++) {
      if CHUNK_K != 0 { acc[i][j] += partials[recent()][i * QUADS + j]; }
      if KAHAN_K != 0 { acc[i][j] += partials[1 - recent()][i * QUADS + j]; }
      let row = corner.x + (i / 4 * SIDE + position.x) * 4 + i % 4;
      let column = corner.y + (j * SIDE + position.y) * 4;
      write_result(row, column, select(0, left_of(params.n, column), row < params.m), acc[i][j]);
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) local: u32) {
  let tile = find_tile(group_number(group, groups));
  if tile.batch >= params.batches { return; }
  begin_batch(tile.batch);

  // 32 neighbouring invocations are laid out 4 by 8, so that each operand's loads have no bank conflicts. Among four of
  // them, pairs load the same quad, which lets a GPU serve more of them at once.
  let position = vec2((local / 16 * 2 + local % 2) % SIDE, local / (8 * SIDE) * 8 + local / 2 % 8);
  var next: Fetch;
  next.corner = tile.corner;
  next.local = local;
  fetch(&next);
  store_k_tile(&next, 0);
  var fragments: array<Fragment, 2>;
  load_fragment(&fragments[0], 0, 0, position);
  var acc: Accumulators;
  var partials: Partials;
  for (var start = 0u; ; start += CHUNK_K) {
    let end = select(params.k, min(start + CHUNK_K, params.k), CHUNK_K != 0);
    for (var first = start; first < end; first += UNROLL * TILE_K) {
      add_k_tile(&acc, &next, &fragments, select(first / TILE_K % 2, 0, UNROLL == 2), position);
      if UNROLL == 2 { add_k_tile(&acc, &next, &fragments, 1, position); }
    }
    if CHUNK_K == 0 || end == params.k { break; }
    end_chunk(&partials, &acc, end);
  }
  write_sums(&acc, &partials, tile.corner, position);
}
