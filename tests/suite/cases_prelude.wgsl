// Follows each file of cases/, and is itself followed by the declaration of `zero`. See test_cases.c.
@group(3) @binding(0) var<storage, read_write> results: array<u32>;
var<private> result_count: u32;

// Only one invocation of a case may call these.
fn put(x: u32) {
  results[result_count] = x;
  result_count++;
}
fn put_i(x: i32) { put(bitcast<u32>(x)); }
fn put_f(x: f32) { put(bitcast<u32>(x)); }
fn put_b(x: bool) { put(u32(x)); }
fn put3(x: vec3u) { put(x.x); put(x.y); put(x.z); }
fn put4(x: vec4u) { put3(x.xyz); put(x.w); }

// The argument, as a value that WGSL computes at run time.
fn U(x: u32) -> u32 { return x ^ zero; }
fn I(x: i32) -> i32 { return x ^ bitcast<i32>(zero); }
fn F(x: f32) -> f32 { return bitcast<f32>(U(bitcast<u32>(x))); }
