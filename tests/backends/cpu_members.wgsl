// Arrays of structs that the cpu lays out in different ways, each reached by all lanes at once and by each its own.
enable f16;
struct Mixed { half: vec3<f16>, wide: vec2<u64>, list: array<u32, 3>, flag: bool, count: atomic<u32> }
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
var<workgroup> turned: array<Mixed, 41>;
var<workgroup> whole: array<Mixed, 41>;

@compute @workgroup_size(40)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  var sum = whole[t].list[t % 3];
  // each
  $[t].half = vec3(f16(t), 2, f16(source[t] % 9));
  $[t].wide = vec2(u64(source[t]) << 20, u64(t));
  $[t].list[1] = source[t];
  $[t].flag = t % 3 == 0;
  if t == 0 { $[40].wide = vec2(u64(group.x + 7) << 31); $[40].half = vec3(1, 2, 3); atomicStore(&$[40].count, 5); }
  workgroupBarrier();
  atomicAdd(&$[source[t] % 41].count, 0xF0000000);
  workgroupBarrier();
  for (var i = 0u; i < 2; i++) {
    let other = &$[t + i];
    let same = &$[39 + group.x];
    sum = sum * 31 + u32(other.half.z + same.half.y) + u32((other.wide.x + same.wide.x) >> 16) + other.list[1] +
          u32(other.flag) + u32(same.flag) + u32((atomicLoad(&other.count) + atomicLoad(&same.count)) >> 4);
  }
  // end
  out[group.x * 40 + t] = sum;
}
