@compute @workgroup_size(1)
fn main() {
  let infinity = bitcast<f32>(U(0x7f800000));
  let nan = bitcast<f32>(U(0x7fc00000));
  put_i(i32(F(1.9)));            //= 1
  put_i(i32(F(-1.9)));           //= -1
  put_i(i32(F(3e9)));            //= 2147483520
  put_i(i32(F(2147483648.0)));   //= 2147483520
  put_i(i32(F(-3e9)));           //= -2147483648
  put_i(i32(infinity));          //= 2147483520
  put_i(i32(-infinity));         //= -2147483648
  put_i(i32(nan));               //= 0
  put(u32(F(3e9)));              //= 3000000000
  put(u32(F(5e9)));              //= 4294967040
  put(u32(F(4294967296.0)));     //= 4294967040
  put(u32(F(-0.9)));             //= 0
  put(u32(F(-5.0)));             //= 0
  put(u32(infinity));            //= 4294967040
  put(u32(nan));                 //= 0
  put3(vec3u(vec3f(F(2.5), -1, 1e20))); //= 2 0 4294967040

  put_f(f32(U(0xffffff00)));     //= 4294967040.0
  put_f(f32(I(-16777216)));      //= -16777216.0
  put_f(f32(U(1) == 1));         //= 1.0
  put(u32(I(-1)));               //= 0xffffffff
  put_i(i32(U(0x80000000)));     //= -2147483648
  put_b(bool(U(256)));           //= 1
  put_b(bool(I(0)));             //= 0
  put_b(bool(F(0.25)));          //= 1
  put_b(bool(bitcast<f32>(U(0x80000000)))); //= 0
  put_b(bool(nan));              //= 1

  put_f(round(F(0.5)));          //= 0.0
  put_f(round(F(1.5)));          //= 2.0
  put_f(round(F(2.5)));          //= 2.0
  put_f(round(F(-3.5)));         //= -4.0
  put_f(round(F(0.49999997)));   //= 0.0
  put_f(round(F(8388609.0)));    //= 8388609.0
}
