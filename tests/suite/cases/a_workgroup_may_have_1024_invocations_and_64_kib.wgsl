// workgroup bytes: 65536
// groups: 3 1 1
// bind sums: 0 0 0
// after sums: 134209536 134225920 134242304
@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>>;
var<workgroup> first: array<u32, 8192>;
var<workgroup> second: array<vec4u, 2048>;

@compute @workgroup_size(1024)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  for (var i = t; i < 8192; i += 1024) {
    first[i] += i + group.x;
    second[i / 4][i % 4] += 8192 + i + group.x;
  }
  workgroupBarrier();
  var sum = 0u;
  for (var i = U(8) * t; i < 8 * t + 8; i++) { sum += first[i] + second[i / 4][i % 4]; }
  atomicAdd(&sums[group.x], sum);
}
