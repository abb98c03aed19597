// Loads and stores in each address space, in range and out of it. The operands are values that S holds exactly.
@group(0) @binding(1) var<storage, read_write> stored: array<S>; // one for each invocation, which starts as its `c`
var<workgroup> tile: array<S, 64>;
var<workgroup> quads: array<vec4<S>, 64>;

fn accesses(ids: Ids) {
  let past = arrayLength(&stored) + near;
  same(T(arrayLength(&stored)), T(ROWS));           // memory/length
  same(T(stored[own]), z);                          // memory/load
  same(T(stored[past]), 0);                         // memory/load
  same(T(stored[-1 - i32(near)]), 0);               // memory/load
  same(T(tile[near]), 0);                           // memory/zero
  workgroupBarrier();

  stored[own] = R(a);
  stored[past] = R(b);
  tile[near] = R(a);
  tile[near + 64] = R(b);
  quads[near] = vec4(R(a), R(b), R(c), R(a));
  quads[near][near % 8] = R(b);
  workgroupBarrier();
  storageBarrier();
  let other = 63 - near;
  same(T(stored[own - near + other]), a_of(other));                // memory/store
  same(T(tile[other]), a_of(other));                               // memory/store
  same(T(tile[other + 64]), 0);                                    // memory/load
  same(T(quads[near].w), select(x, y, near % 8 == 3));             // memory/store
  same(T(quads[near][near % 2 + 1]), select(y, z, near % 2 == 1)); // memory/load

  var row: array<T, 4>;
  var fresh = T(0);
  for (var turn = 0u; turn < near % 2 + 2; turn++) {
    var again: array<T, 3>;
    fresh = again[near % 3];
    again[near % 3] = 1;
  }
  row[near % 8] = a;
  same(fresh, 0);                                  // memory/zero
  same(row[near % 4], select(0, x, near % 8 < 4)); // memory/store
  same(row[near + 4], 0);                          // memory/load
}
