// Replaces each word by an entry of a constant table.
const squares = array(0, 1, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144, 169, 196, 225, 256, 289, 324, 361);
@group(0) @binding(0) var<storage, read_write> words: array<i32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    words[id.x] = squares[words[id.x]];
}
