// Kernels carry packed data in f16, where some patterns are NaNs and some are subnormal.
enable f16;

// bind given: 0xFE017C01 0x80017DAB*20
@group(0) @binding(0) var<storage> given: array<f16, 42>;
// bind copied: 0 0
// after copied: 0x7C01FE01 0xFC557DAB
@group(0) @binding(1) var<storage, read_write> copied: vec4h;

fn swapped(pair: vec2h) -> vec2h { return pair.yx; }

@compute @workgroup_size(1)
fn main() {
  let block = given;
  put(bitcast<u32>(vec2(block[U(2)], block[U(41)]))); //= 0x80017DAB
  var last = 0h;
  for (var i = 0u; i < U(3); i++) { last = given[i]; }
  copied = vec4(swapped(vec2(given[0], given[1])), last, bitcast<vec2h>(U(0xFC550000)).y);
}
