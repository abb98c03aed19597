// bind open: 1 2 3
// bind fixed: 4 5 6 7
// bind params: 8 0 0 0 9 0 0 0
// bind empty:
@group(0) @binding(0) var<storage> open: array<u32>;
@group(0) @binding(1) var<storage> fixed: array<u32, 3>;
@group(0) @binding(2) var<uniform> params: array<vec4u, 2>;
@group(0) @binding(3) var<storage> empty: array<u32>;
var<workgroup> group_array: array<u32, 2>;
var<private> own = array(10u, 11u);
const table = array(12u, 13u);

fn put_each(i: u32) {
  var local = array(14u, 15u);
  let value = array(U(16), U(17));
  let vector = vec2u(18, 19);
  put4(vec4u(open[i], fixed[i], params[i].x, empty[i]));
  put3(vec3u(group_array[i], own[i], table[i]));
  put3(vec3u(local[i], value[i], vector[i]));
}

@compute @workgroup_size(1)
fn main() {
  group_array = array(20u, 21u);
  put_each(U(1));          //= 2 5 9 0 21 11 13 15 17 19
  put_each(U(2));          //= 3 6 0*8
  put_each(U(3));          //= 0*10
  put_each(U(0x40000000)); //= 0*10
  put_each(U(0x80000001)); //= 0*10
  put_each(U(0xffffffff)); //= 0*10
  put(arrayLength(&open));  //= 3
  put(arrayLength(&empty)); //= 0
}
