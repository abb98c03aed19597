// WebGPU refuses: atomic<
enable f16;
struct Mixed { half: f16, low: atomic<i64> }
// bind totals: 0*4
// after totals: -40 39 0 39
@group(0) @binding(0) var<storage, read_write> totals: array<atomic<u64>>;
var<workgroup> own: array<atomic<u64>, 40>;
var<workgroup> mixed: array<Mixed, 2>;

fn put_wide(x: u64) { put(u32(x)); put(u32(x >> 32)); }

@compute @workgroup_size(40)
fn main(@builtin(local_invocation_index) i: u32) {
  atomicAdd(&totals[0], 0xFFFFFFFFlu);
  atomicMax(&totals[1], u64(i) << 32);
  atomicStore(&own[i], (u64(i) << 32) + 1);
  atomicMin(&mixed[i % 2].low, -(i64(i) << 32));
  if i < 2 { mixed[i].half = 2; }
  workgroupBarrier();
  atomicSub(&own[i], (atomicLoad(&own[i]) & 1) + 1);
  workgroupBarrier();
  if i > 0 { return; }
  put_wide(atomicLoad(&own[U(7)]));                                     //= -1 6
  put_wide(u64(atomicLoad(&mixed[U(1)].low))); put_f(f32(mixed[1].half)); //= 0 -39 2.0
  put_b(atomicCompareExchangeWeak(&own[2], 0xFFFFFFFF, 5).exchanged);   //= 0
  put_b(atomicCompareExchangeWeak(&own[2], 0x1FFFFFFFF, 5lu << 32).exchanged); //= 1
  atomicOr(&own[2], 2lu << 32); atomicXor(&own[2], 9); atomicAnd(&own[2], ~(1lu << 32));
  put_wide(atomicExchange(&own[2], 0)); put_wide(atomicAdd(&own[U(40) + i], 1)); //= 9 6 0 0
}
