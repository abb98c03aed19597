// Gray-Scott reaction-diffusion. Chemical v eats u and grows; how fast u is fed and v is removed decides whether v
// makes spots, a maze or a net. Here those rates follow three plaited strands.
override width: u32;
override height: u32;

@group(0) @binding(0) var<storage> before: array<vec2f>; // u and v of each cell
@group(0) @binding(1) var<storage, read_write> after: array<vec2f>;
@group(0) @binding(2) var<storage, read_write> rates: array<vec2f>; // feed and kill
@group(0) @binding(3) var<storage, read_write> pixels: array<u32>;

const SIDE = 16u;
const ZOOM = 3u; // pixels along a cell
const TURN = 6.2831853;

struct Strand {
  index: u32,
  across: f32, // 0 on its middle line, 1 at its edge
  light: f32,  // less where it dives, and in the shadow of one that crosses it
}

// The topmost strand at a point, or the nearest if none covers it.
fn strand_at(point: vec2f) -> Strand {
  let reach = 0.26 * f32(height);
  let radius = 0.115 * f32(height);
  let pace = 1.25 * TURN / f32(width);
  var across: array<f32, 3>;
  var lift: array<f32, 3>;
  var top = 0u;
  for (var i = 0u; i < 3; i++) {
    let phase = pace * point.x + TURN * f32(i) / 3;
    let slope = reach * pace * cos(phase);
    across[i] = abs(point.y - 0.5 * f32(height) - reach * sin(phase)) * inverseSqrt(1 + slope * slope) / radius;
    lift[i] = sin(2 * phase);
    if select(across[i] < across[top], lift[i] > lift[top], max(across[i], across[top]) < 1) { top = i; }
  }
  var light = 0.85 + 0.15 * lift[top];
  for (var i = 0u; i < 3; i++) {
    if i != top && across[top] < 1 {
      light *= 1 - 0.8 * smoothstep(0, 0.8, lift[i] - lift[top]) * (1 - smoothstep(0.9, 1.9, across[i]));
    }
  }
  return Strand(top, across[top], light);
}

// Cells past the border repeat the border's.
fn cell(at: vec2i) -> vec2f {
  let inside = vec2u(clamp(at, vec2i(0), vec2i(i32(width), i32(height)) - 1));
  return before[inside.y * width + inside.x];
}

fn hash(at: vec2u) -> u32 {
  let mixed = (at.x * 0x9e3779b1u) ^ (at.y * 0x85ebca77u);
  return ((mixed ^ (mixed >> 15)) * 0xc2b2ae3du) >> 24;
}

@compute @workgroup_size(SIDE, SIDE)
fn seed(@builtin(global_invocation_id) id: vec3u) {
  const ON_STRAND = array(vec2f(0.029, 0.057), vec2f(0.039, 0.0585), vec2f(0.037, 0.0605));
  let strand = strand_at(vec2f(id.xy));
  let index = id.y * width + id.x;
  rates[index] = select(vec2f(0.030, 0.0625), ON_STRAND[strand.index], strand.across < 1);
  after[index] = select(vec2f(1, 0), vec2f(0.5, 0.25), hash(id.xy / 5) < 70);
}

// The workgroup's cells and a ring around them, so that each is fetched once and not nine times.
var<workgroup> tile: array<array<vec2f, SIDE + 2>, SIDE + 2>;

@compute @workgroup_size(SIDE, SIDE)
fn react(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
         @builtin(local_invocation_index) rank: u32) {
  let corner = vec2i(id.xy - local.xy) - 1;
  for (var i = rank; i < (SIDE + 2) * (SIDE + 2); i += SIDE * SIDE) {
    let at = vec2u(i % (SIDE + 2), i / (SIDE + 2));
    tile[at.y][at.x] = cell(corner + vec2i(at));
  }
  workgroupBarrier();

  let x = local.x + 1;
  let y = local.y + 1;
  let here = tile[y][x];
  let sides = tile[y][x - 1] + tile[y][x + 1] + tile[y - 1][x] + tile[y + 1][x];
  let corners = tile[y - 1][x - 1] + tile[y - 1][x + 1] + tile[y + 1][x - 1] + tile[y + 1][x + 1];
  let spread = vec2f(0.5, 0.25) * (0.2 * sides + 0.05 * corners - here);
  let eaten = here.x * here.y * here.y;
  let index = id.y * width + id.x;
  let rate = rates[index];
  after[index] = here + 2 * (spread + vec2f(rate.x * (1 - here.x) - eaten, eaten - (rate.x + rate.y) * here.y));
}

// The amount of v between cells, from a quadratic spline.
fn amount(point: vec2f) -> f32 {
  let part = point - round(point);
  let weights = array(0.5 * (0.5 - part) * (0.5 - part), 0.75 - part * part, 0.5 * (0.5 + part) * (0.5 + part));
  var sum = 0.0;
  for (var y = 0; y < 3; y++) {
    for (var x = 0; x < 3; x++) { sum += weights[x].x * weights[y].y * cell(vec2i(round(point)) + vec2(x, y) - 1).y; }
  }
  return sum;
}

// Lights v as a relief.
@compute @workgroup_size(SIDE, SIDE)
fn paint(@builtin(global_invocation_id) id: vec3u) {
  const COLOURS = array(vec3f(1.0, 0.5, 0.06), vec3f(0.03, 0.55, 0.55), vec3f(0.9, 0.1, 0.12));
  let point = (vec2f(id.xy) + 0.5) / f32(ZOOM) - 0.5;
  let strand = strand_at(point);
  let v = amount(point);
  let normal = normalize(vec3f(v - amount(point + vec2f(0.5, 0)), v - amount(point + vec2f(0, 0.5)), 0.05));
  let facing = max(dot(normal, normalize(vec3f(-0.4, -0.5, 0.8))), 0);
  let cover = smoothstep(0.08, 0.24, v);
  let relief = mix(0.07, 0.2 + 0.8 * facing, cover);
  let gleam = cover * pow(max(facing, 0.01), 40);

  let rounded = sqrt(max(1 - strand.across * strand.across, 0));
  let on_strand = (COLOURS[strand.index] * relief + 0.4 * gleam) * strand.light * rounded;
  let behind = (vec3f(0.012, 0.02, 0.055) * (0.2 + relief) + 0.02 * gleam) * smoothstep(1, 1.6, strand.across);
  let colour = vec3u(255 * sqrt(saturate(on_strand + behind)) + 0.5);
  pixels[id.y * width * ZOOM + id.x] = colour.r | (colour.g << 8) | (colour.b << 16) | 0xff000000;
}
