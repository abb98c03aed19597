// The functions for pointwise.wgsl. All must be valid for each type, so those for floats convert their input.
fn copy_of(v: Inputs) -> a_value { return v.a; }
fn where_of(v: Inputs) -> a_value { return select(v.b, v.a, v.c != 0); }

fn neg_of(v: Inputs) -> a_value { return v.a * a_value(-1i); }
fn abs_of(v: Inputs) -> a_value { return abs(v.a); }
fn relu_of(v: Inputs) -> a_value { return select(v.a, 0, v.a < 0); }
fn tanh_of(v: Inputs) -> f32 { return tanh(f32(v.a)); }
fn exp_of(v: Inputs) -> f32 { return exp(f32(v.a)); }
fn log_of(v: Inputs) -> f32 { return log(f32(v.a)); }
fn sqrt_of(v: Inputs) -> f32 { return sqrt(f32(v.a)); }

// The exponential never overflows.
fn sigmoid(x: f32) -> f32 {
  let small = exp(-abs(x));
  return select(1, small, x < 0) / (1 + small);
}

fn sigmoid_of(v: Inputs) -> f32 { return sigmoid(f32(v.a)); }
fn silu_of(v: Inputs) -> f32 { return f32(v.a) * sigmoid(f32(v.a)); }

fn gelu_tanh_of(v: Inputs) -> f32 {
  let x = f32(v.a);
  return x * sigmoid(x * (1.5957691216 + 0.0713548163 * x * x));
}

// The normal distribution's tail, by formula 26.2.17 of Abramowitz and Stegun, which is within 7.5e-8.
fn gelu_of(v: Inputs) -> f32 {
  let x = f32(v.a);
  let t = 1 / (1 + 0.2316419 * abs(x));
  let series = t * (0.319381530 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))));
  let tail = 0.3989422804 * exp(-0.5 * x * x) * series;
  return x * select(1 - tail, tail, x < 0);
}

fn add_of(v: Inputs) -> a_value { return v.a + v.b; }
fn sub_of(v: Inputs) -> a_value { return v.a - v.b; }
fn mul_of(v: Inputs) -> a_value { return v.a * v.b; }
fn div_of(v: Inputs) -> a_value { return v.a / v.b; }
fn maximum_of(v: Inputs) -> a_value { return select(v.b, v.a, v.a > v.b || v.a != v.a); }
fn minimum_of(v: Inputs) -> a_value { return select(v.b, v.a, v.a < v.b || v.a != v.a); }

fn equal_of(v: Inputs) -> bool { return v.a == v.b; }
fn not_equal_of(v: Inputs) -> bool { return v.a != v.b; }
fn less_of(v: Inputs) -> bool { return v.a < v.b; }
fn less_equal_of(v: Inputs) -> bool { return v.a <= v.b; }
fn greater_of(v: Inputs) -> bool { return v.a > v.b; }
fn greater_equal_of(v: Inputs) -> bool { return v.a >= v.b; }
