enable plait_f64;

// bind given: 2.75 0x1.001002p0 0x1.8p23 1.0 0x1.p-60 0.1 10.0 0x1.000002p0
@group(0) @binding(0) var<storage> given: array<f32>;
// bind whole: 16777217
@group(0) @binding(1) var<storage> whole: i32;

// Dekker's split into halves of 12 bits.
fn split(x: f32) -> vec2f {
  let scaled = x * 4097;
  let high = scaled - (scaled - x);
  return vec2(high, x - high);
}

@compute @workgroup_size(1)
fn main() {
  let x = given[0];
  put_f((x + 0x1.8p23) - 0x1.8p23); put_f((x + given[2]) - given[2]); //= 3.0 3.0
  put_f((x - 0x1.8p23) + 0x1.8p23); put_f((x + 0x1p23) + 0.5 - 0x1p23); //= 3.0 4.0
  put_f((given[3] + 0x1p-24) + 0x1p-24);                              //= 1.0
  put_f(split(given[1]).x); put_f(split(given[1]).y);                 //= 0x1.002p0 -0x1.ffcp-13
  put_f((given[7] * 3) * 11);                                         //= 0x1.080002p5
  put_i(i32(f32(whole)));                                             //= 16777216

  let product = given[5] * given[6];
  put_f(product - floor(product)); //= 0.0

  let a = f64(given[3]);
  let b = f64(given[4]);
  put_f(f32(b - ((a + b) - a))); put_f(f32((f64(x) + 0x1.8p52lf) - 0x1.8p52lf)); //= 0x1.p-60 3.0
  let fine = a + b * 0x1p30lf;
  put_f(f32(fine - f64(f32(fine)))); //= 0x1.p-30
}
