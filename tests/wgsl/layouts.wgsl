// Each line after a variable gives a path into it, and that part's offset, size and alignment.
enable f16;

struct Padded { a: f32, b: vec3f, c: f32, d: vec2f }
@group(0) @binding(0) var<storage> padded: Padded;
//= padded 0 48 16
//= padded.b 16 12 16
//= padded.c 28 4 4
//= padded.d 32 8 8

struct Forced { @size(20) a: u32, b: u32, @align(64) c: u32 }
@group(0) @binding(1) var<storage> forced: array<Forced, 2>;
//= forced 0 256 64
//= forced.1.b 148 4 4
//= forced.1.c 192 4 4

struct Matrices { a: mat2x3f, b: mat3x2f, c: mat3x3h, d: mat2x2h }
@group(0) @binding(2) var<storage> matrices: Matrices;
//= matrices 0 96 16
//= matrices.a.1 16 12 16
//= matrices.b 32 24 8
//= matrices.c 56 24 8
//= matrices.d.1 84 4 4

struct Narrow { a: u8, b: f16, c: vec3h, d: vec3<i8>, e: bf16, f: f64, g: vec3<u64> }
@group(0) @binding(3) var<storage> narrow: Narrow;
//= narrow 0 64 32
//= narrow.b 2 2 2
//= narrow.c 8 6 8
//= narrow.d 16 3 4
//= narrow.e 20 2 2
//= narrow.f 24 8 8
//= narrow.g 32 24 32

struct Open { count: atomic<u32>, items: array<vec3u> }
@group(0) @binding(4) var<storage, read_write> open: Open;
//= open 0 16 16
//= open.items.2 48 12 16

var<push_constant> pushed: array<f32, 3>;
//= pushed.2 8 4 4
