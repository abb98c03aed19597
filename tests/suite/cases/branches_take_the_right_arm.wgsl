fn size_of(x: i32) -> u32 {
  if x < 0 { return 1; } else if x == 0 { return 2; } else if x < 10 { if x == 5 { return 3; } } else { return 4; }
  return 5;
}

fn pick(x: i32) -> u32 {
  const three = 3;
  var result = 0u;
  switch x {
    case -1, 1: { result = 10; }
    case 2, default { result = 20; }
    case three {
      if result == 0 { break; }
      result = 30;
    }
    case 4: { return 40; }
    case 5 {
      switch u32(x) { case 5 { result = 50; break; } default { result = 51; } }
      result += 2;
    }
  }
  return result + 1;
}

@compute @workgroup_size(1)
fn main() {
  put4(vec4u(size_of(I(-1)), size_of(I(0)), size_of(I(5)), size_of(I(10)))); //= 1 2 3 4
  put(size_of(I(6))); //= 5
  for (var x = I(-1); x < 7; x++) { put(pick(x)); } //= 11 21 11 21 1 40 53 21
  switch U(9) { default { put(1); } } //= 1
  let x = U(1);
  { let x = x + 1; { var x = x * 10; x++; put(x); } put(x); } //= 21 2
  put(x); //= 1
  const_assert 1 < 2;
  ;
  if x == 1 { return; }
  put(99);
}
