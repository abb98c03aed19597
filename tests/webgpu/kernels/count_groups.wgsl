// Counts the workgroups, and adds up their ids and the grid that they see.
@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>, 3>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u) {
    atomicAdd(&sums[0], 1u);
    atomicAdd(&sums[1], id.x + id.y + id.z);
    atomicMax(&sums[2], grid.x * grid.y * grid.z);
}
