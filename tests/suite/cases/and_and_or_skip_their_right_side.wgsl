fn note(x: u32, result: bool) -> bool { put(x); return result; }

@compute @workgroup_size(1)
fn main() {
  let yes = U(1) == 1;
  let no = !yes;
  put_b(no && note(10, yes));  //= 0
  put_b(yes && note(11, no));  //= 11 0
  put_b(yes || note(12, no));  //= 1
  put_b(no || note(13, yes));  //= 13 1
  put_b((note(14, no) && note(15, yes)) || (note(16, yes) && note(17, yes))); //= 14 16 17 1
  put_b(false && note(18, yes)); //= 0
  for (var i = 0u; i < 2 && note(20 + i, yes); i++) {} //= 20 21
  if yes { put(1); } else if note(30, yes) { put(2); } //= 1
  // These evaluate everything.
  put_b(no & note(40, yes));   //= 40 0
  put_b(yes | note(41, no));   //= 41 1
  put_b(select(note(42, no), note(43, yes), no)); //= 42 43 0
}
