// Scores each row of a table with gradient-boosted decision trees. A feature is a bin of one byte, and a score is in
// fixed point. A workgroup first copies its rows to workgroup memory.
struct Params { rows: u32, trees: u32, bias: i32 }
struct Tree { root: u32, depth: u32 }

@group(0) @binding(0) var<storage, read> table: array<u32>;
@group(0) @binding(1) var<storage, read> trees: array<Tree>;
// A node's high half says how far its left child is from the root, and the right child is next. Its low half holds a
// feature, above the last bin that goes left. A leaf has a high half of zero, and a signed score in its low half.
@group(0) @binding(2) var<storage, read> nodes: array<u32>;
@group(0) @binding(3) var<storage, read_write> scores: array<i32>;
@group(0) @binding(4) var<uniform> params: Params;

const THREADS = 128u;
const ROW_WORDS = 8u;
const PITCH = ROW_WORDS + 1u; // odd, to spread the rows over the banks
var<workgroup> tile: array<u32, THREADS * PITCH>;

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  let first = group.x * THREADS;
  let rows = min(params.rows - first, THREADS);
  for (var i = t; i < rows * ROW_WORDS; i += THREADS) {
    tile[i / ROW_WORDS * PITCH + i % ROW_WORDS] = table[first * ROW_WORDS + i];
  }
  workgroupBarrier();
  if (t >= rows) { return; }

  var score = params.bias;
  for (var k = 0u; k < params.trees; k++) {
    let tree = trees[k];
    var node = nodes[tree.root];
    for (var level = 0u; level < tree.depth; level++) {
      let left = node >> 16u;
      if (left == 0u) { break; }
      let feature = (node >> 8u) & 0xffu;
      let bin = (tile[t * PITCH + feature / 4u] >> (feature % 4u * 8u)) & 0xffu;
      node = nodes[tree.root + left + u32(bin > (node & 0xffu))];
    }
    score += extractBits(bitcast<i32>(node), 0u, 16u);
  }
  scores[first + t] = score;
}
