// What npy.c fits each array to, beside the variables of tests/wgsl/layouts.wgsl.
struct Wrapper { items: array<vec2u> }
struct Particle { position: vec3f, mass: f32, path: array<vec3f, 2> }
struct Headed { count: u32, items: array<u32> }
struct Nested { inner: array<Particle, 2>, rest: array<Particle> }
@group(0) @binding(0) var<storage> single: u32;
@group(0) @binding(1) var<storage> numbers: array<f32>;
@group(0) @binding(2) var<storage> points: array<vec3f>;
@group(0) @binding(3) var<storage> frames: array<mat2x3f>;
@group(0) @binding(4) var<storage> wrapper: Wrapper;
@group(0) @binding(5) var<storage> particles: array<array<Particle, 2>>;
@group(0) @binding(6) var<storage> headed: Headed;
@group(0) @binding(7) var<storage> nested: Nested;
@group(0) @binding(8) var<storage> weights: array<bf16>;
