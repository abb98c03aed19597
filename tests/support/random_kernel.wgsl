// What every kernel of random_kernel.c starts with.
struct Record { tag: u32, lanes: vec4u, list: array<u32, 5> }
@group(0) @binding(0) var<storage> input: array<u32>;
@group(0) @binding(1) var<uniform> params: array<vec4u, 2>;
@group(0) @binding(2) var<storage, read_write> out: array<array<u32, 8>>;
@group(0) @binding(3) var<storage, read_write> totals: array<atomic<u32>>;
var<workgroup> tile: array<u32, 32>;
var<workgroup> bins: array<atomic<i32>, 8>;
var<private> slot: u32;
var<private> medium: array<u32, 16>;
var<private> large: array<u32, 260>;
var<private> square = array(array(1u, 2u, 3u), array(4u, 5u, 6u), array(7u, 8u, 9u));
var<private> record = Record(1, vec4(2, 3, 4, 5), array(6, 7, 8, 9, 10));
var<private> records: array<Record, 3>;
const table = array(3u, 1u, 4u, 1u, 5u, 9u, 2u, 6u);

fn hide_u(x: u32) -> u32 { return x; }
fn hide_i(x: i32) -> i32 { return x; }

// Makes what was stored in private memory count. Of `large`, only the two ends.
fn digest(small: array<u32, 4>) -> u32 {
  var sum = dot(record.lanes, vec4u(3, 5, 7, 11));
  for (var i = 0u; i < 16; i++) {
    sum = sum * 33 + small[i] + medium[i] + large[(i + 252) % 260] + square[i / 3][i % 3] + record.list[i];
    sum += records[i / 5].list[i % 5];
  }
  return sum;
}
