// Moves values of T through each address space by each index, none of which two invocations share. The workgroups
// start before the array and end after it, with all their invocations and with some.
@group(0) @binding(0) var<storage> source: array<T>;
@group(0) @binding(1) var<storage, read_write> out: array<T>;
var<workgroup> tile: array<T, 144>;
var<private> own: array<T, 520>;

@compute @workgroup_size(48)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  let first = select(0xFFFFFFFDu, arrayLength(&source) - 32, group.x % 2 == 1);
  let takes_part = group.x < 2 || t % 5 != 1;
  var row = group.x * 400;
  // each
  tile[$] = source[first + ($)];
  own[$] = source[t / 2];
  workgroupBarrier();
  if takes_part {
    out[row + ($)] = tile[t];
    out[row + 150 + t] = tile[($) + group.x];
    out[row + 200 + t] = own[$];
    out[row + 250 + t] = own[group.x + 4];
  }
  workgroupBarrier();
  row += 1600;
  // end
}
