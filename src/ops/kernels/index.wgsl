// What the kernels that take indices share. `length` and `step` are of the axis that is indexed.
struct Params { count: u32, length: u32, step: u32, claim_step: u32 }

// The one place where an index is read and checked. Gives NOWHERE for one that is out of range, as a negative one is.
fn checked_index(at: u32) -> u32 {
  let index = indices_load64(at);
  return select(NOWHERE, index.x, index.y == 0 && index.x < params.length);
}
