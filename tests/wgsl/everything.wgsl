// A little of each part of the language, for tests that damage it.
enable f16;
diagnostic(off, subgroup_uniformity);

struct Body { at: vec3f, @align(16) turn: mat2x2h, tags: array<u32, 40> }
struct World { count: atomic<u32>, bodies: array<Body> }
struct Inputs { @builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u }
alias Tile = array<vec2h, side>;

override side = 4u;
override fast = side > 2 || 8 / side == 1;
const weights = array(0.25, 0.5, 0.25);
@group(0) @binding(0) var<storage, read_write> world: World;
@group(0) @binding(1) var<storage, read_write> bytes: array<vec4<u8>>;
@group(0) @binding(2) var picture: texture_2d<f32>;
var<push_constant> step: vec2<i32>;
var<workgroup> tile: Tile;
var<private> best = Body();

fn heavier(a: Body, b: ptr<private, Body>) -> Body {
  if a.tags[0] > b.tags[1] { return a; } else if fast && all(a.at < b.at) { return *b; }
  return Body(a.at.zyx, transpose(a.turn) * 2, (*b).tags);
}

fn bump(p: ptr<function, vec2u>, by: u32) { p.x += by; (*p)[by % 2] <<= 1; }

@fragment fn shade() -> @location(0) vec4f { return textureLoad(picture, step, 0); }

@compute @workgroup_size(side, 2)
fn main(inputs: Inputs) {
  var pair = vec2u(step);
  for (var i = 0u; i < arrayLength(&world.bodies); i++) {
    best = heavier(world.bodies[i], &best);
    switch i { case 0, 1 { continue; } case 2: { break; } default { bump(&pair, i); } }
  }
  loop {
    let old = atomicCompareExchangeWeak(&world.count, pair.x, 1);
    continuing { break if old.exchanged; }
  }
  tile[inputs.lane] = best.turn * bitcast<vec2h>(pair.y) + f16(frexp(weights[pair.x]).exp);
  let first = workgroupUniformLoad(&tile[inputs.group.x]);
  while (subgroupAny(pair.y > 0)) { pair.y--; }
  bytes[0].x = u32(subgroupShuffleXor(first, 1).y) + bytes[1].zw.x;
  _ = &world;
}
