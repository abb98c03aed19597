// The atomics that only integers have. It follows atomics_of_numbers.wgsl.
fn atomics_of_integers(ids: Ids) {
  reset();
  same(atomicMin(&far[own], b), x);          // atomic/atomic_min
  same(atomicMin(&close[near], b), x);       // atomic/atomic_min
  same(atomicLoad(&far[own]), min(x, y));    // atomic/atomic_min
  same(atomicLoad(&close[near]), min(x, y)); // atomic/atomic_min
  reset();
  same(atomicMax(&far[own], b), x);          // atomic/atomic_max
  same(atomicMax(&close[near], b), x);       // atomic/atomic_max
  same(atomicLoad(&far[own]), max(x, y));    // atomic/atomic_max
  same(atomicLoad(&close[near]), max(x, y)); // atomic/atomic_max
  reset();
  same(atomicAnd(&far[own], b), x);          // atomic/atomic_and
  same(atomicAnd(&close[near], b), x);       // atomic/atomic_and
  same(atomicLoad(&far[own]), x & y);        // atomic/atomic_and
  same(atomicLoad(&close[near]), x & y);     // atomic/atomic_and
  reset();
  same(atomicOr(&far[own], b), x);           // atomic/atomic_or
  same(atomicOr(&close[near], b), x);        // atomic/atomic_or
  same(atomicLoad(&far[own]), x | y);        // atomic/atomic_or
  same(atomicLoad(&close[near]), x | y);     // atomic/atomic_or
  reset();
  same(atomicXor(&far[own], b), x);          // atomic/atomic_xor
  same(atomicXor(&close[near], b), x);       // atomic/atomic_xor
  same(atomicLoad(&far[own]), x ^ y);        // atomic/atomic_xor
  same(atomicLoad(&close[near]), x ^ y);     // atomic/atomic_xor

  // The weak form may fail for no reason, so only what it says that it did is held against it.
  reset();
  let in_far = atomicCompareExchangeWeak(&far[own], b, c);
  let in_close = atomicCompareExchangeWeak(&close[near], b, c);
  same(in_far.old_value, x);                                        // atomic/atomic_compare_exchange
  same(in_close.old_value, x);                                      // atomic/atomic_compare_exchange
  same(T((in_far.exchanged || in_close.exchanged) && x != y), 0);   // atomic/atomic_compare_exchange
  same(atomicLoad(&far[own]), select(x, z, in_far.exchanged));      // atomic/atomic_compare_exchange
  same(atomicLoad(&close[near]), select(x, z, in_close.exchanged)); // atomic/atomic_compare_exchange
  reset();
  for (var tries = 0; tries < 100 && !atomicCompareExchangeWeak(&far[own], a, b).exchanged; tries++) {}
  same(atomicLoad(&far[own]), y);                                   // atomic/atomic_compare_exchange
}
