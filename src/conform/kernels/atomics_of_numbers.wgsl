// The atomics that integers and floats share. Each invocation has a cell in a buffer, and one in workgroup memory.
@group(0) @binding(1) var<storage, read_write> far: array<atomic<T>>; // it starts as the invocation's `c`
var<workgroup> close: array<atomic<T>, 64>;
var<workgroup> total: atomic<T>;

fn reset() {
  atomicStore(&far[own], a);
  atomicStore(&close[near], a);
}

fn atomics_of_numbers(ids: Ids) {
  same(atomicLoad(&far[own]), z);           // atomic/atomic_load
  same(atomicLoad(&close[near]), 0);        // atomic/atomic_load
  same(atomicLoad(&far[own + ROWS]), 0);    // atomic/atomic_load
  reset();
  same(atomicLoad(&far[own]), x);           // atomic/atomic_store
  same(atomicLoad(&close[near]), x);        // atomic/atomic_store
  same(atomicExchange(&far[own], b), x);    // atomic/atomic_exchange
  same(atomicExchange(&close[near], b), x); // atomic/atomic_exchange
  same(atomicLoad(&far[own]), y);           // atomic/atomic_exchange
  same(atomicLoad(&close[near]), y);        // atomic/atomic_exchange
  reset();
  same(atomicAdd(&far[own], b), x);         // atomic/atomic_add
  same(atomicAdd(&close[near], b), x);      // atomic/atomic_add
  same(atomicAdd(&close[near + 64], b), 0); // atomic/atomic_add
  same(atomicLoad(&far[own]), x + y);       // atomic/atomic_add
  same(atomicLoad(&close[near]), x + y);    // atomic/atomic_add
  reset();
  same(atomicSub(&far[own], b), x);         // atomic/atomic_sub
  same(atomicSub(&close[near], b), x);      // atomic/atomic_sub
  same(atomicLoad(&far[own]), x - y);       // atomic/atomic_sub
  same(atomicLoad(&close[near]), x - y);    // atomic/atomic_sub
  atomicAdd(&total, T(near));
  workgroupBarrier();
  same(atomicLoad(&total), 63 * 32);        // atomic/atomic_add
}
