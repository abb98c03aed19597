@group(0) @binding(0) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(1)
fn main() {
    words[arrayLength(&words) - 1] += arrayLength(&words);
}
