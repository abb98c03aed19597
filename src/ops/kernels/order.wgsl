// Keys that put x's values in order as unsigned integers, so that no comparison depends on how a device treats a NaN.
const IS_FLOAT = x_value(0.5f) != 0;
const SIGN = 0x80000000u;

fn is_nan(value: x_value) -> bool { return IS_FLOAT && (bitcast<u32>(value) & ~SIGN) > 0x7f800000; }

// The best has the greatest. A NaN is above every number, and the two zeros are equal.
fn key_of(value: x_value) -> u32 {
  let bits = bitcast<u32>(value);
  var key = select(bits, bits ^ SIGN, x_value(-1i) < 0);
  if IS_FLOAT { key = select(select(bits | SIGN, ~bits, bits > SIGN), 0xffffffff, is_nan(value)); }
  return select(key, ~key, SMALLEST != 0);
}
