// bind given: 0x1.001002p0 0x1.003006p0 0x1.p-30 1.0
@group(0) @binding(0) var<storage> given: array<f32>;

fn split(x: f32) -> vec2f {
  let scaled = x * 4097;
  let high = scaled - (scaled - x);
  return vec2(high, x - high);
}

// Dekker's, which needs no fma.
fn two_product(a: f32, b: f32) -> vec2f {
  let product = a * b;
  let x = split(a);
  let y = split(b);
  return vec2(product, ((x.x * y.x - product) + x.x * y.y + x.y * y.x) + x.y * y.y);
}

@compute @workgroup_size(1)
fn main() {
  let a = given[0];
  let b = given[1];
  let product = a * b;
  put_f(product); put_f(fma(a, b, -product)); //= 0x1.00400cp+0 -0x1.fe7fe8p-25
  put_f(-fma(-a, b, product));                //= -0x1.fe7fe8p-25
  let both = two_product(F(a), F(b));
  put_f(both.x); put_f(both.y); //= 0x1.00400cp+0 -0x1.fe7fe8p-25
  put_f((given[2] + a * given[3]) - a * given[3]); //= 0.0
  put_f(fma(-b, given[3], fma(b, given[3], given[2]))); //= 0.0
}
