// Neither does this: */ } #error "no" \
/* ??/ "); /* nested */ __asm__("trap;"); */
struct uint32_t { int: u32, double: u32, blockIdx: u32 }
// bind float: 1 2 3
// bind größe: 4
@group(0) @binding(0) var<storage> float: uint32_t;
@group(0) @binding(1) var<uniform> größe: u32;
var<workgroup> threadIdx: u32;
var<private> plait_main: u32;
override INFINITY = 8u;

fn main(char: u32) -> u32 { return char + 1; }
fn memset(_Bool: u32, 変数: u32) -> u32 { return _Bool * 変数; }

@compute @workgroup_size(1)
fn unsigned() {
  threadIdx = U(5);
  plait_main = 6;
  let v0 = 7u;
  var arguments = array(v0, INFINITY);
  let sin = 9u;
  put4(vec4u(float.int, float.double, float.blockIdx, größe)); //= 1 2 3 4
  put4(vec4u(threadIdx, plait_main, arguments[U(0)], arguments[1])); //= 5 6 7 8
  put(main(sin)); put(memset(3, 4)); //= 10 12
}
