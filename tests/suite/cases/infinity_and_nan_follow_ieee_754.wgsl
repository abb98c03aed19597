// WebGPU leaves this open.
@compute @workgroup_size(1)
fn main() {
  let infinity = F(1) / F(0);
  let nan = F(0) / F(0);
  let minus_zero = bitcast<f32>(U(0x80000000));
  put_f(infinity);               //= inf
  put_f(nan);                    //= nan
  put_f(1 / minus_zero);         //= -inf
  put_f(F(3e38) * 2);            //= inf
  put_f(1 / infinity);           //= 0.0
  put_f(sqrt(F(-1)));            //= nan
  put_f(log(F(0)));              //= -inf
  put_f(exp(-infinity));         //= 0.0
  put_f(inverseSqrt(F(0)));      //= inf
  put_f(floor(infinity));        //= inf
  put_f(tanh(infinity));         //= 1.0
  // Identities that hold for real numbers only.
  put_f(infinity - infinity);    //= nan
  put_f(infinity * 0);           //= nan
  put_f(infinity / infinity);    //= nan
  put_f(minus_zero + 0);         //= 0.0
  put_f(0 - F(0));               //= 0.0
  put_f(-F(0));                  //= -0.0
  put_f(F(-2) * 0);              //= -0.0
  put_f((F(1) + 1e10) - 1e10);   //= 0.0
  put4(vec4u(vec4((nan < 1), (nan <= 1), nan > 1, nan >= 1))); //= 0 0 0 0
  put4(vec4u(vec4(nan == nan, nan != nan, !(nan < 1), nan <= nan))); //= 0 1 1 0
  if (nan >= 0) { put(1); } else { put(2); } //= 2
  put_b(minus_zero == 0);        //= 1
  put_b(infinity > 3.4e38);      //= 1
  put_f(min(nan, 2));            //= 2.0
  put_f(max(F(2), nan));         //= 2.0
  put_f(select(F(1), nan, false)); //= 1.0
}
