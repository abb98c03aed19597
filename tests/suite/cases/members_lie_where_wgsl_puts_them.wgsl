struct Inner { a: u32, b: vec2u }                      // 16 bytes, aligned to 8
struct Outer {
  first: u32,                                          // at 0
  triple: vec3u,                                       // at 16
  fits: u32,                                           // at 28
  @size(12) padded: u32,                               // at 32
  inner: Inner,                                        // at 48
  after_inner: u32,                                    // at 64
  @align(32) aligned: u32,                             // at 96
  triples: array<vec3u, 2>,                            // at 112, to 144; the whole is 160
}
// bind data: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35
// bind data: 36 37 38 39 99*40
// after data: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35
// after data: 36 37 38 39  0 99*3 4 5 6 7 8 99*3 12 99 14 15 16 99*7 24 99*3 28 29 30 99 32 33 34 99*5
@group(0) @binding(0) var<storage, read_write> data: array<Outer>;

@compute @workgroup_size(1)
fn main() {
  let outer = data[U(0)];
  put(outer.first);        //= 0
  put3(outer.triple);      //= 4 5 6
  put(outer.fits);         //= 7
  put(outer.padded);       //= 8
  put3(vec3u(outer.inner.a, outer.inner.b)); //= 12 14 15
  put(outer.after_inner);  //= 16
  put(outer.aligned);      //= 24
  put3(outer.triples[1]);  //= 32 33 34
  put(arrayLength(&data)); //= 2
  data[U(1)] = outer;
}
