// `sums` can be an array of atomic<f32> for wgpu. `both` holds an integer too, and `shared_sum` is not in a buffer.
struct Both { sum: atomic<f32>, count: atomic<u32> }
@group(0) @binding(0) var<storage, read_write> sums: array<atomic<f32>>;
@group(0) @binding(1) var<storage, read_write> both: Both;
var<workgroup> shared_sum: atomic<f32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    atomicAdd(&sums[0], f32(i));
    atomicSub(&sums[1], 0.5);
    atomicAdd(&sums[3 + i], 1); // out of range
    atomicAdd(&both.sum, 2);
    atomicAdd(&both.count, 1);
    atomicAdd(&shared_sum, 0.25);
    workgroupBarrier();
    if i == 0 { atomicAdd(&sums[2], atomicLoad(&shared_sum)); }
}
