// Does as a script says. A step is a barrier, or an access by the invocation with a global id, to one of a few cells.
struct Step { action: u32, invocation: u32, cell: u32 }
@group(0) @binding(0) var<storage> steps: array<Step>;
@group(0) @binding(1) var<storage, read_write> cells: array<u32>;
var<workgroup> tile: array<u32, 4>;

@compute @workgroup_size(3)
fn main(@builtin(global_invocation_id) id: vec3u) {
  for (var i = 0u; i < arrayLength(&steps); i++) {
    let step = steps[i];
    let is_mine = step.invocation == id.x;
    switch step.action {
      case 0: { if is_mine { _ = tile[step.cell]; } }
      case 1: { if is_mine { _ = cells[step.cell]; } }
      case 2: { if is_mine { tile[step.cell] = i + 1; } }
      case 3: { if is_mine { cells[step.cell] = i + 1; } }
      case 4: { workgroupBarrier(); }
      default: { storageBarrier(); }
    }
  }
}
