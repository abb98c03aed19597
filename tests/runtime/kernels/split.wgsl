// Two outputs, a binding that is never used, a second group, and an override.
override divisor: i32 = 10;

@group(0) @binding(0) var<storage, read> a: array<i32>;
@group(0) @binding(3) var<storage, read_write> spare: array<i32>;
@group(1) @binding(0) var<storage, read_write> quotients: array<i32>;
@group(1) @binding(1) var<storage, read_write> remainders: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    quotients[id.x] = a[id.x] / divisor;
    remainders[id.x] = a[id.x] % divisor;
}

@compute @workgroup_size(64)
fn swapped(@builtin(global_invocation_id) id: vec3u) {
    quotients[id.x] = a[id.x] % divisor;
    remainders[id.x] = a[id.x] / divisor;
}
