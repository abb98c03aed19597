// plait run examples/squares.wgsl --value scale=0.5 --zeros out=1000 --out out=squares.npy
diagnostic(off, plait.index_range); // invocations past the end store nothing, as is meant

@group(0) @binding(0) var<uniform> scale: f32;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
  out[id.x] = scale * f32(id.x * id.x);
}
