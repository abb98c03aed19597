requires uniform_buffer_standard_layout;

struct Inner { a: u32 }
struct Packed { first: u32, inner: Inner, pairs: array<vec2u, 2>, turn: mat3x2f }
// bind packed: 1 2 3 4 5 6 0.5 1.5 2.5 3.5 4.5 5.5
@group(0) @binding(0) var<uniform> packed: Packed;

@compute @workgroup_size(1)
fn main() {
  put(packed.inner.a); put(packed.pairs[U(1)].y); put(packed.pairs[U(2)].x); //= 2 6 0
  put_f(packed.turn[U(2)][U(0)]); put_f((packed.turn * vec3(1, 0, 2)).y);    //= 4.5 12.5
}
