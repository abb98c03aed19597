// The Levenshtein distance of each pair of short strings, by dynamic programming over one row of the table.
struct Params { pairs: u32 }

@group(0) @binding(0) var<storage, read> offsets: array<u32>; // pair i is the strings 2i and 2i + 1
@group(0) @binding(1) var<storage, read> text: array<u32>;
@group(0) @binding(2) var<storage, read_write> distances: array<u32>;
@group(0) @binding(3) var<uniform> params: Params;

const LONGEST = 32u; // letters past this many are ignored

fn letter(at: u32) -> u32 { return (text[at / 4u] >> (at % 4u * 8u)) & 0xffu; }

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= params.pairs) { return; }
  let a = offsets[2u * id.x];
  let b = offsets[2u * id.x + 1u];
  let a_length = min(b - a, LONGEST);
  let b_length = min(offsets[2u * id.x + 2u] - b, LONGEST);

  var row: array<u32, LONGEST + 1u>;
  for (var j = 0u; j <= b_length; j++) { row[j] = j; }
  for (var i = 0u; i < a_length; i++) {
    let wanted = letter(a + i);
    var diagonal = i;
    var left = i + 1u;
    row[0] = left;
    for (var j = 0u; j < b_length; j++) {
      let above = row[j + 1u];
      left = min(min(left, above) + 1u, diagonal + u32(letter(b + j) != wanted));
      row[j + 1u] = left;
      diagonal = above;
    }
  }
  distances[id.x] = row[b_length];
}
