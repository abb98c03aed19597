enable f16;

@id(7) override side: u32;
override area = side * side;
override gain = 1h;

@group(0) @binding(0) var<storage, read_write> out: array<f16>;
@group(0) @binding(1) var<storage> spare: u32;
var<workgroup> tile: array<f16, area>;

@compute @workgroup_size(area, 2)
fn fill(@builtin(local_invocation_index) i: u32) {
  tile[i] = gain;
  workgroupBarrier();
  out[i] = tile[area - 1];
}

@compute @workgroup_size(1)
fn clear() { out[0] = 0; }
