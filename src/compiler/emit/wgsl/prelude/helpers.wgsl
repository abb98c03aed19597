// Functions that emitted WGSL may call. Each is copied only where it is named.

// Mesa 22's lavapipe gives an invocation 65,535 iterations in all, and after that leaves every loop in its first
// iteration.
fn check_that_loops_still_run() {
  let wanted = atomicLoad(&fault) + 2u;
  var iterations = 0u;
  loop {
    iterations += 1u;
    if iterations == wanted { break; }
  }
  if iterations != wanted { atomicStore(&fault, 1u); }
}

// A call is never a constant expression, which may not be an infinity or a NaN.
fn f32_of_bits(bits: u32) -> f32 {
  return bitcast<f32>(bits);
}

fn f64_of_bits(bits: u64) -> f64 {
  return bitcast<f64>(bits);
}
