// A gemm for a processor, after gemm.wgsl. A workgroup is one vector of WIDTH lanes on one core, and makes one tile. It
// packs a slab of each side into workgroup memory, where no access needs a check, and then multiplies ROWS rows by
// VECTORS vectors of columns at a time, which fills the registers.
const ROWS = 6u;
const PANEL = VECTORS * WIDTH; // columns
const PANELS = SIDE / PANEL;
const PARTS = (SIDE + ROWS - 1) / ROWS;
const DEPTH = 128u;
const PITCH = DEPTH + 16; // keeps the rows out of each other's sets in the cache

var<workgroup> lefts: array<array<array<f32, PITCH>, ROWS>, PARTS>;
var<workgroup> rights: array<array<array<array<f32, WIDTH>, VECTORS>, DEPTH>, PANELS>;
var<workgroup> tile: array<array<array<array<array<f32, WIDTH>, VECTORS>, ROWS>, PARTS>, PANELS>;

// With DENSE, the compiler learns that the strides along the lanes are 1.
fn known(strides: vec2u, axis: u32) -> vec2u { return select(strides, vec2(1), vec2(DENSE != 0) & (LANES.xy == vec2(axis))); }

// The lanes go the way that the operand's memory does.
fn pack_left(lane: u32, first: vec2u, size: vec2u) {
  let extent = select(size.yx, size, LEFT_ALONG_K != 0);
  for (var line = 0u; line < extent.x; line++) {
    for (var along = 0u; along < extent.y; along += WIDTH) {
      let own = select(vec2(along + lane, line), vec2(line, along + lane), LEFT_ALONG_K != 0);
      lefts[own.x / ROWS][own.x % ROWS][own.y] = a_load(base.x + dot(first + own, known(params.a, LEFT_ALONG_K)));
    }
  }
}

fn pack_right(lane: u32, first: vec2u, size: vec2u) {
  let extent = select(size, size.yx, RIGHT_ALONG_K != 0);
  for (var line = 0u; line < extent.x; line++) {
    for (var along = 0u; along < extent.y; along += WIDTH) {
      let corner = select(vec2(line, along), vec2(along, line), RIGHT_ALONG_K != 0);
      let own = lane * vec2(RIGHT_ALONG_K, 1 - RIGHT_ALONG_K);
      rights[corner.y / PANEL][corner.x + own.x][corner.y / WIDTH % VECTORS][corner.y % WIDTH * RIGHT_ALONG_K + own.y] =
          b_load(base.y + dot(first + corner + own, known(params.b, 1 - RIGHT_ALONG_K)));
    }
  }
}

// What lies past the product's edges is never written out, and k stops at its own, so neither needs zeros.
fn multiply_part(lane: u32, part: u32, panel: u32, depth: u32) {
  var sums: array<array<f32, VECTORS>, ROWS>;
  for (var k = 0u; k < min(depth, DEPTH); k++) {
    for (var i = 0u; i < ROWS; i++) {
      for (var j = 0u; j < VECTORS; j++) {
        sums[i][j] = fma(lefts[part][i][k], rights[panel][k][j][lane], sums[i][j]);
      }
    }
  }
  for (var i = 0u; i < ROWS; i++) {
    for (var j = 0u; j < VECTORS; j++) { tile[panel][part][i][j][lane] += sums[i][j]; }
  }
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) lane: u32) {
  let tiles = vec2(divide_up(params.m, SIDE), divide_up(params.n, SIDE));
  let number = group_number(group, groups);
  if number / tiles.y / tiles.x >= params.batches { return; }
  begin(number / tiles.y / tiles.x);
  let corner = vec2(number / tiles.y % tiles.x, number % tiles.y) * SIDE;
  let size = min(vec2(params.m, params.n) - corner, vec2(SIDE));
  for (var first = 0u; first < params.k; first += DEPTH) {
    let depth = min(params.k - first, DEPTH);
    pack_left(lane, vec2(corner.x, first), vec2(size.x, depth));
    pack_right(lane, vec2(first, corner.y), vec2(depth, size.y));
    workgroupBarrier();
    for (var panel = 0u; panel < min(divide_up(size.y, PANEL), PANELS); panel++) {
      for (var part = 0u; part < min(divide_up(size.x, ROWS), PARTS); part++) {
        multiply_part(lane, part, panel, depth);
      }
    }
    workgroupBarrier();
  }
  for (var row = 0u; row < size.x; row++) {
    for (var along = 0u; along < size.y; along += WIDTH) {
      let sum = tile[along / PANEL][row / ROWS][row % ROWS][along / WIDTH % VECTORS][lane];
      if along + lane < size.y { put(corner.x + row, corner.y + along + lane, 1, vec4(sum)); }
    }
  }
}
