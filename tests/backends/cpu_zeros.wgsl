// Zeros of either sign, a lane's own or one for the whole workgroup, chosen against constant zeros.
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(16)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  var n = 0u;
  // each
  {
    let y = T(bitcast<f32>(source[n + group.x + select(0, t, by_lane)] << 31));
    out[(n * 8 + group.x) * 16 + t] = bitcast<u32>(f32($));
    n++;
  }
  // end
}
