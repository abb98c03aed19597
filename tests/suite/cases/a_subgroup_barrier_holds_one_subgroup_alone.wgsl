var<workgroup> words: array<u32, 256>;
var<workgroup> right: atomic<u32>;
var<workgroup> lanes: u32;

// Were the inner barrier the workgroup's, the other subgroups would meet it at the outer one, and read too early.
@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_id) subgroup: u32,
        @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {
  if subgroup == 1 {
    words[lane] = lane + 1;
    subgroupBarrier();
    if words[lane ^ 1] == (lane ^ 1) + 1 { atomicAdd(&right, 1); }
    if lane == 0 { lanes = size; }
  }
  workgroupBarrier();
  if i > 0 { return; }
  put_b(lanes == size); put_b(atomicLoad(&right) == size); //= 1 1
}
