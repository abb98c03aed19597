// In `leaves`, part of each workgroup returns before the barrier, which WGSL forbids and wgpu lets pass.
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
var<workgroup> tile: array<u32, 64>;
var<workgroup> stop: bool;

fn reverse(group: u32, local: u32) {
    tile[local] = group * 40 + 39 - local;
    workgroupBarrier();
    if local < 40 {
        out[group * 40 + local] = tile[39 - local];
    }
}

@compute @workgroup_size(64)
fn leaves(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    if local >= 40 {
        return;
    }
    reverse(group.x, local);
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    if workgroupUniformLoad(&stop) {
        return;
    }
    reverse(group.x, local);
}
