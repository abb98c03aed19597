// What later GPUs do in one instruction: arithmetic on halves from sm_53 on, and a subgroup's sum from sm_80 on.
enable f16;
enable subgroups;

@group(0) @binding(0) var<storage, read_write> halves: array<f16>;
@group(0) @binding(1) var<storage, read_write> words: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let x = halves[id.x];
    halves[id.x] = (x + 1) * x * (x - 2);
    words[id.x] = subgroupAdd(words[id.x]);
}
