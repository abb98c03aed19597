// WGSL promises nothing for most of these arguments, and drivers' own functions fail on them.

fn is_within(got: f32, wanted: f32) -> bool { return abs(got - wanted) < 0x1p-11; }
fn is_near(got: f32, wanted: f32) -> bool { return abs(got - wanted) <= abs(wanted) * 1e-5; }

@compute @workgroup_size(1)
fn main() {
  put_b(is_within(sin(F(128)), 0.721037711)); //= 1
  put_b(is_within(sin(F(-1234567)), -0.364452175)); //= 1
  put_b(is_within(cos(F(3e+09)), -0.160690243)); //= 1
  put_b(is_within(sin(F(1e+17)), -0.56997166)); //= 1
  put_b(is_within(cos(F(-7e+25)), 0.365674563)); //= 1
  put_b(is_within(tan(F(2e+30)), -3.84215447)); //= 1
  put_b(is_within(sin(F(3.4e+38)), -0.244084874)); //= 1
  put_b(is_near(sin(F(1e-09)), 1e-09)); //= 1
  put_b(is_near(sinh(F(1e-09)), 9.99999972e-10)); //= 1
  put_b(is_near(tanh(F(-1e-09)), -9.99999972e-10)); //= 1
  put_b(is_near(tanh(F(0.06)), 0.0599281022)); //= 1
  put_b(is_near(atanh(F(1e-09)), 9.99999972e-10)); //= 1
  put_b(is_near(asinh(F(1e-09)), 9.99999972e-10)); //= 1
  put_b(is_near(asinh(F(-10000)), -9.90348756)); //= 1
  put_b(is_near(asinh(F(-1e+30)), -69.7707)); //= 1
  put_b(is_near(acosh(F(1e+30)), 69.7707)); //= 1
}
