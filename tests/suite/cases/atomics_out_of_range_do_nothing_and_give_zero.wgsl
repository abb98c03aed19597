// bind counters: 5 6
@group(0) @binding(0) var<storage, read_write> counters: array<atomic<u32>>;
var<workgroup> bins: array<atomic<u32>, 2>;

@compute @workgroup_size(1)
fn main() {
  atomicStore(&bins[1], 6);
  for (var k = 0u; k < 2; k++) {
    let i = U(2) - 3 * k;
    atomicStore(&counters[i], 9);
    put4(vec4u(atomicAdd(&counters[i], 1), atomicAdd(&counters[i], 1), atomicSub(&counters[i], 1), atomicLoad(&counters[i])));
    put3(vec3u(atomicMax(&counters[i], 9), atomicMin(&counters[i], 1), atomicExchange(&counters[i], 1)));
    put3(vec3u(atomicOr(&counters[i], 8), atomicXor(&counters[i], 1), atomicAnd(&counters[i], 1)));
    atomicStore(&bins[i], 9);
    put4(vec4u(atomicAdd(&bins[i], 1), atomicAdd(&bins[i], 1), atomicSub(&bins[i], 1), atomicLoad(&bins[i])));
    put3(vec3u(atomicMax(&bins[i], 9), atomicMin(&bins[i], 1), atomicExchange(&bins[i], 1)));
    put3(vec3u(atomicOr(&bins[i], 8), atomicXor(&bins[i], 1), atomicAnd(&bins[i], 1)));
    let far = atomicCompareExchangeWeak(&counters[i], 7, 8);
    let near = atomicCompareExchangeWeak(&bins[i], 7, 8);
    put4(vec4u(far.old_value, near.old_value, u32(far.exchanged), u32(near.exchanged)));
  } //= 0*22 1 1 0*22 1 1
  put(atomicLoad(&bins[0])); //= 0
  put(atomicLoad(&bins[1])); //= 6
}
