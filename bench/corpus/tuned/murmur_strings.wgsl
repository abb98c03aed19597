// MurmurHash3 (32 bits) of each string of a column. Strings start at any byte, and a spare word follows the last.
struct Params { strings: u32, seed: u32 }

@group(0) @binding(0) var<storage, read> offsets: array<u32>;
@group(0) @binding(1) var<storage, read> text: array<u32>;
@group(0) @binding(2) var<storage, read_write> hashes: array<u32>;
@group(0) @binding(3) var<uniform> params: Params;

fn rotl(x: u32, n: u32) -> u32 { return (x << n) | (x >> (32u - n)); }

fn load_byte(at: u32) -> u32 { return extractBits(text[at / 4u], at % 4u * 8u, 8u); }

fn load_word(at: u32) -> u32 {
  let shift = at % 4u * 8u;
  let low = text[at / 4u];
  if shift == 0u { return low; }
  return (low >> shift) | (text[at / 4u + 1u] << (32u - shift));
}

fn scramble(k: u32) -> u32 { return rotl(k * 0xcc9e2d51u, 15u) * 0x1b873593u; }

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if id.x >= params.strings { return; }
  let begin = offsets[id.x];
  let end = offsets[id.x + 1u];
  var h = params.seed;
  var at = begin;
  while at + 4u <= end {
    h = rotl(h ^ scramble(load_word(at)), 13u) * 5u + 0xe6546b64u;
    at += 4u;
  }
  var tail = 0u;
  for (var i = end; i > at; i--) { tail = (tail << 8u) | load_byte(i - 1u); }
  h ^= scramble(tail) ^ (end - begin);
  h = (h ^ (h >> 16u)) * 0x85ebca6bu;
  h = (h ^ (h >> 13u)) * 0xc2b2ae35u;
  hashes[id.x] = h ^ (h >> 16u);
}
