// bind data: 1 2 3
// after data: 1 2 77
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> group_array: array<u32, 3>;

@compute @workgroup_size(1)
fn main() {
  var local = array(4u, 5u, 6u);
  group_array = local;
  let indices = array(-1, -3, -1073741824, -2147483647 - 1, 2);
  for (var k = 0; k < 5; k++) {
    let i = I(indices[k]);
    put3(vec3u(data[i], local[i], group_array[i]));
    data[i] = 77; local[i] = 78; group_array[i] = 79;
  } //= 0*12 3 6 6
  for (var i = -2; i < 3; i++) { put(local[i] + group_array[i]); } //= 0 0 8 10 157
  // A test of the upper end alone, a remainder, a minimum and a shift all leave a negative index negative.
  let i = I(-4);
  if (i < 3) { put(local[i]); } //= 0
  put(local[i % 3]);            //= 0
  put(local[min(i, 2)]);        //= 0
  put(local[i >> 31]);          //= 0
  put(local[abs(I(-2147483647 - 1)) % 3]); //= 0
  put(local[i & 1]);            //= 4
}
