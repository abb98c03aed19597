// bind open: 1 2
// after open: 1 50
// bind fixed: 3 4 5
// after fixed: 3 50 5
// bind empty:
@group(0) @binding(0) var<storage, read_write> open: array<u32>;
@group(0) @binding(1) var<storage, read_write> fixed: array<u32, 2>;
@group(0) @binding(2) var<storage, read_write> empty: array<u32>;
var<workgroup> first: array<u32, 2>;
var<workgroup> second: array<u32, 2>;
var<private> own: array<u32, 2>;

@compute @workgroup_size(1)
fn main() {
  var local: array<u32, 2>;
  var vector: vec2u;
  var large: array<u32, 300>;
  let indices = array(1u, 2u, 3u, 0x40000000u, 0x80000000u, 0xffffffffu);
  for (var k = 0u; k < 6; k++) {
    let i = U(indices[k]);
    let x = 50 + k;
    open[i] = x; fixed[i] = x; empty[i] = x; first[i] = x; second[i] += x; own[i] = x; local[i] = x; vector[i] = x;
    large[i + 298] = x;
  }
  for (var i = 0u; i < 3; i++) {
    put3(vec3u(first[i], second[i], own[i]));
    put3(vec3u(local[i], vector[i], large[298 + i]));
  } //= 0*6 50*6 0*6
  put(large[297]); //= 55
  // What was stored out of range cannot be loaded from there.
  first[U(7)] = 9;
  put(first[U(7)]); //= 0
  open[U(7)] = 9;
  put(open[U(7)]); //= 0
}
