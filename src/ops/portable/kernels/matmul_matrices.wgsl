// The GEMM of f16 and bf16 on subgroup matrices, which sums in f32. gemm.wgsl gives the operands, in chunks of eight
// elements, and takes the result.
//
// Tiling: a workgroup makes a TILE by TILE tile, and each of its subgroups a quarter of that, its part. A k-tile is
// TILE_K deep, and is multiplied in slices of MMA_K.
//
// Pipeline: the next k-tile is fetched into registers while this one is multiplied from workgroup memory. That has one
// stage, since a k-tile that is twice as deep reads whole cache lines, and is faster than two stages. Another
// workgroup has the matrix units while this one stores and waits at its barriers.
//
// Constants: TILE and TILE_K; MMA_M, MMA_N and MMA_K, the device's product; and LANES, the size of a subgroup.
const PARTS = 4u;
const PART = TILE / 2;
const THREADS = PARTS * LANES;
const SLICES = TILE_K / MMA_K;

alias Left = subgroup_matrix_left<a_element, MMA_K, MMA_M>;
alias Right = subgroup_matrix_right<a_element, MMA_N, MMA_K>;
alias Result = subgroup_matrix_result<f32, MMA_N, MMA_M>;
alias Sums = array<array<Result, PART / MMA_N>, PART / MMA_M>;

// An operand's k-tile lies as it does in storage, in lines of so many chunks. Each line has a spare chunk after it, so
// that the lines of a matrix are in different banks.
const A_WIDTH = select(TILE, TILE_K, A_K_MAJOR != 0) / 8;
const B_WIDTH = select(TILE, TILE_K, B_K_MAJOR != 0) / 8;
const CHUNKS = TILE * TILE_K / 8;
const B_START = CHUNKS + CHUNKS / A_WIDTH;
const B_END = B_START + CHUNKS + CHUNKS / B_WIDTH;
const RESULT_PITCH = PART / 4 + 2; // see write_sums()

var<workgroup> staged: array<vec4u, max(B_END, PARTS * MMA_M * RESULT_PITCH)>;

// The line of an invocation's chunk of that number, and its place in the line. Eight invocations store at once. Where
// that is two lines, they are four apart, or their banks would overlap.
fn chunk_at(local: u32, number: u32, width: u32) -> vec2u {
  var line = local / width;
  if width == 4 && THREADS >= 32 { line = (line & ~7u) | ((line & 1) << 2) | ((line >> 1) & 3); }
  return vec2(line + number * (THREADS / width), local % width);
}

// An invocation's chunks of the next k-tile.
struct Fetch { corner: vec2u, local: u32, k: u32, a: array<vec4u, CHUNKS / THREADS>, b: array<vec4u, CHUNKS / THREADS> }

fn fetch(next: ptr<function, Fetch>) {
  for (var i = 0u; i < CHUNKS / THREADS; i++) {
    let at = chunk_at(next.local, i, A_WIDTH) * vec2(1, 8);
    let start = vec2(next.corner.x, next.k) + select(at.yx, at, A_K_MAJOR != 0);
    next.a[i] = fetch_a(start.x, start.y);
  }
  for (var i = 0u; i < CHUNKS / THREADS; i++) {
    let at = chunk_at(next.local, i, B_WIDTH) * vec2(1, 8);
    let start = vec2(next.corner.y, next.k) + select(at.yx, at, B_K_MAJOR != 0);
    next.b[i] = fetch_b(start.y, start.x);
  }
  next.k = next_k(next.k);
}

fn store_k_tile(next: ptr<function, Fetch>) {
  for (var i = 0u; i < CHUNKS / THREADS; i++) {
    staged[dot(chunk_at(next.local, i, A_WIDTH), vec2(A_WIDTH + 1, 1))] = next.a[i];
  }
  for (var i = 0u; i < CHUNKS / THREADS; i++) {
    staged[B_START + dot(chunk_at(next.local, i, B_WIDTH), vec2(B_WIDTH + 1, 1))] = next.b[i];
  }
}

fn load_left(start: u32, row: u32, k: u32) -> Left {
  const PITCH = A_WIDTH + 1;
  if A_K_MAJOR != 0 { return subgroupMatrixLoad<Left, row_major>(&staged, start + row * PITCH + k / 8, PITCH); }
  return subgroupMatrixLoad<Left, col_major>(&staged, start + k * PITCH + row / 8, PITCH);
}

fn load_right(start: u32, k: u32, column: u32) -> Right {
  const PITCH = B_WIDTH + 1;
  if B_K_MAJOR != 0 { return subgroupMatrixLoad<Right, col_major>(&staged, start + column * PITCH + k / 8, PITCH); }
  return subgroupMatrixLoad<Right, row_major>(&staged, start + k * PITCH + column / 8, PITCH);
}

// A subgroup's operands for MMA_K values of k.
struct Slice { lefts: array<Left, PART / MMA_M>, rights: array<Right, PART / MMA_N> }

fn load_slice(slice: ptr<function, Slice>, number: u32, origin: vec2u) {
  let k = number * MMA_K;
  let a = select(origin.x / 8, origin.x * (A_WIDTH + 1), A_K_MAJOR != 0);
  let b = B_START + select(origin.y / 8, origin.y * (B_WIDTH + 1), B_K_MAJOR != 0);
  for (var j = 0u; j < PART / MMA_N; j++) { slice.rights[j] = load_right(b, k, j * MMA_N); }
  for (var i = 0u; i < PART / MMA_M; i++) { slice.lefts[i] = load_left(a, i * MMA_M, k); }
}

fn multiply_slice(sums: ptr<function, Sums>, slice: ptr<function, Slice>) {
  for (var i = 0u; i < PART / MMA_M; i++) {
    for (var j = 0u; j < PART / MMA_N; j++) {
      sums[i][j] = subgroupMatrixMultiplyAccumulate(slice.lefts[i], slice.rights[j], sums[i][j]);
    }
  }
}

fn origin_of(part: u32) -> vec2u { return vec2(part / 2, part % 2) * PART; }

// Only workgroup memory shows where a matrix's elements are. So each subgroup stores a strip of its sums there, and the
// whole workgroup then writes those out, as quads.
fn write_sums(sums: ptr<function, Sums>, corner: vec2u, part: u32, local: u32) {
  const WIDTH = PART / 4;
  for (var i = 0u; i < PART / MMA_M; i++) {
    if i > 0 { workgroupBarrier(); }
    for (var j = 0u; j < PART / MMA_N; j++) {
      subgroupMatrixStore<row_major>(&staged, part * MMA_M * RESULT_PITCH + j * MMA_N / 4, sums[i][j], RESULT_PITCH);
    }
    workgroupBarrier();
    for (var quad = local; quad < PARTS * MMA_M * WIDTH; quad += THREADS) {
      let line = quad / WIDTH;
      let at = corner + origin_of(line / MMA_M) + vec2(i * MMA_M + line % MMA_M, quad % WIDTH * 4);
      write_result(at.x, at.y, select(0, left_of(params.n, at.y), at.x < params.m),
                   bitcast<vec4f>(staged[line * RESULT_PITCH + quad % WIDTH]));
    }
  }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) local: u32, @builtin(subgroup_id) subgroup: u32) {
  let tile = find_tile(group_number(group, groups));
  if tile.batch >= params.batches { return; }
  begin_batch(tile.batch);
  let part = subgroup % PARTS; // which shows the compiler that each matrix is in range
  let origin = origin_of(part);
  var next: Fetch;
  next.corner = tile.corner;
  next.local = local;
  fetch(&next);
  store_k_tile(&next);
  workgroupBarrier();
  var sums: Sums;
  for (var first = 0u; first < params.k; first += TILE_K) {
    var slices: array<Slice, 2>;
    load_slice(&slices[0], 0, origin); // first, so that the products need not wait behind the fetch
    fetch(&next);
    for (var i = 0u; i < SLICES; i++) {
      if i + 1 < SLICES { load_slice(&slices[(i + 1) % 2], i + 1, origin); }
      multiply_slice(&sums, &slices[i % 2]);
    }
    workgroupBarrier();
    store_k_tile(&next);
    workgroupBarrier();
  }
  write_sums(&sums, tile.corner, part, local);
}
