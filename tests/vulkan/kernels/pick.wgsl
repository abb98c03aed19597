// Each workgroup adds one word of a uniform, which its id picks. That index keeps the uniform out of the push constants.
@group(0) @binding(0) var<uniform> words: array<vec4u, 16>;
@group(0) @binding(1) var<storage, read_write> sum: atomic<u32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) {
    let at = (id.x + id.y + id.z) % 64;
    atomicAdd(&sum, words[at / 4][at % 4]);
}
