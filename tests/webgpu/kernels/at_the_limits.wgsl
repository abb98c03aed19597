// Fills as much workgroup memory as it is told to, from as many invocations, each with a large array.
override invocations: u32;
override shared_count: u32;
const own_count = 2048u; // all that WGSL promises; lavapipe takes long to compile more

@group(0) @binding(0) var<storage, read_write> sum: atomic<u32>;
var<workgroup> shared_words: array<u32, shared_count>;

@compute @workgroup_size(invocations)
fn main(@builtin(local_invocation_index) t: u32) {
    var own: array<u32, own_count>;
    own[own_count - 1 - t] += 1;
    for (var i = t; i < shared_count; i += invocations) { shared_words[i] += 1; }
    workgroupBarrier();
    var total = own[own_count - 1 - t] + own[t];
    for (var i = t; i < shared_count; i += invocations) { total += shared_words[shared_count - 1 - i]; }
    atomicAdd(&sum, total);
}
