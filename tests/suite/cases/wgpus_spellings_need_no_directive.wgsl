struct Pushed { scale: f32, steps: array<u32, 3> }
// bind pushed: 0.5 4 5 6
var<push_constant> pushed: Pushed;
// bind total: 1.0
// after total: 3.0
@group(0) @binding(0) var<storage, read_write> total: atomic<f32>;
var<workgroup> words: array<u32, 4>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_id) subgroup: u32) {
  atomicAdd(&total, pushed.scale);
  words[i] = countOneBits(subgroupBallot().x) + subgroup;
  subgroupBarrier();
  if i > 0 { return; }
  put(pushed.steps[U(2)]); put_b(words[3] > 0);                  //= 6 1
  put(u32((u64(U(3)) * 0x100000000lu) >> 32)); put_i(i32(-7li / i64(I(2)))); //= 3 -3
  put_f(f32(f64(F(1)) + 0x1p-40lf - 1));                        //= 0x1p-40
}
