// The result depends on every earlier dispatch's uniform, and on their order.
struct Params { alpha: i32, beta: i32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    out[id.x] = out[id.x] * params.alpha + params.beta;
}
