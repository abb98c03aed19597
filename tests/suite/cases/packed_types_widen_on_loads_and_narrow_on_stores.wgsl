struct Mixed { pair: vec2<i8>, coarse: bf16, bytes: array<u8> }
// bind mixed: 0x3FC080FF 0x040302FF
// after mixed: 0x3F8080FE 0x34030200
@group(0) @binding(0) var<storage, read_write> mixed: Mixed;
var<workgroup> tile: array<u8, 5>;

@compute @workgroup_size(1)
fn main() {
  put_i(mixed.pair.x); put_i(mixed.pair.yx.x); put_f(mixed.coarse); //= -1 -128 1.5
  put(mixed.bytes[U(0)] + 1); put(arrayLength(&mixed.bytes));       //= 256 4
  mixed.pair.x *= 2;
  mixed.coarse = F(1.00390625);
  mixed.bytes[0]++;
  let last = &mixed.bytes[U(3)];
  *last = 0x1234;
  tile[U(4)] = 511;
  put(tile[4]); put(tile[3]); //= 255 0
}
