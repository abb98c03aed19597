// Each invocation ORs together what it finds, and then leaves rubbish for whoever gets its memory next.
// groups: 300 1 1
// bind found: 0 0
// after found: 0 2400
struct Mixed { flag: bool, number: f32, list: array<vec3i, 3> }
@group(0) @binding(0) var<storage, read_write> found: array<atomic<u32>, 2>;
var<workgroup> group_array: array<u32, 100>;
var<workgroup> group_struct: Mixed;
var<workgroup> group_atomic: atomic<u32>;
var<private> own_array: array<u32, 70>;
var<private> own_struct: Mixed;

fn fresh(i: u32) -> u32 {
  var list: array<u32, 70>;
  let before = list[i];
  list[i] = 5;
  return before;
}

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) t: u32) {
  var bits = atomicLoad(&group_atomic) | u32(group_struct.flag) | bitcast<u32>(group_struct.number);
  bits |= u32(group_struct.list[t % 3].z) | u32(own_struct.flag) | u32(own_struct.list[U(2)].y);
  for (var i = 0u; i < 100; i++) { bits |= group_array[i] | own_array[i]; }
  for (var turn = 0u; turn < U(3); turn++) {
    var scalar: u32;
    var small: array<u32, 2>;
    var large: array<u32, 200>;
    var mixed: Mixed;
    bits |= scalar | small[t % 2] | large[t * 25] | u32(mixed.flag) | u32(mixed.list[t % 3].x) | fresh(t);
    scalar = 1; small[t % 2] = 2; large[t * 25] = 3; mixed.flag = true; mixed.list[t % 3].x = 4;
  }
  workgroupBarrier();
  for (var i = t; i < 100; i += 8) { group_array[i] = i + 1; own_array[i] = i + 1; }
  own_struct = Mixed(true, 1, array(vec3i(1), vec3i(2), vec3i(3)));
  if (t == 0) { group_struct = own_struct; }
  atomicAdd(&group_atomic, 1);
  workgroupBarrier();
  atomicOr(&found[0], bits);
  atomicAdd(&found[1], u32(group_array[99 - t] != 0 && own_array[t] != 0 && group_struct.flag));
}
