enable f16;

struct Halves { one: f16, three: vec3h, many: array<f16, 40> }
// bind halves: 0xCDCD3C00 0xCDCDCDCD 0x42004000 0xCDCD4400 0x38003400*20
// after halves: 0xCDCD6800 0xCDCDCDCD 0x42004400 0xCDCD4000 0x38003400*19 0x38007BFF
@group(0) @binding(0) var<storage, read_write> halves: Halves;
var<workgroup> common_copy: Halves;
// set gain: 0.1
override gain: f16;

fn H(x: f32) -> f16 { return f16(F(x)); }

@compute @workgroup_size(1)
fn main() {
  put_f(f32(H(2048) + H(1) + H(1))); put_f(f32(H(1) + H(1) + H(2048))); //= 2048.0 2050.0
  put_f(f32(H(2049))); put_f(f32(H(2051))); put_f(f32(f16(I(4097))));   //= 2048.0 2052.0 4096.0
  put_f(f32(H(3) * H(683) - H(2048))); put_f(f32(gain));                //= 0.0 0.0999755859375
  put(bitcast<u32>(vec2(H(1), H(-2)))); put_f(f32(bitcast<vec2h>(U(0x42003C00)).y)); //= 0xC0003C00 3.0

  // Through private and workgroup memory, and back.
  var own = halves;
  own.one += 2047;
  own.three = own.three.zyx;
  own.many[U(39)] = 65504;
  common_copy = own;
  halves = common_copy;
}
