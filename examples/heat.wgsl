// One step of the heat equation on some rows of a plate. A rank's rows lie between two more, which hold its neighbours'
// edges. Beyond the plate it is cold.
override width: u32;

struct Rows {
    first: u32,
    stride: u32,
}

@group(0) @binding(0) var<storage> before: array<f32>;
@group(0) @binding(1) var<storage, read_write> after: array<f32>;
@group(0) @binding(2) var<uniform> rows: Rows;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= width {
        return;
    }
    let at = (rows.first + id.y * rows.stride) * width + id.x;
    let left = select(0, before[at - 1], id.x > 0);
    let right = select(0, before[at + 1], id.x + 1 < width);
    after[at] = 0.2 * (before[at] + left + right + before[at - width] + before[at + width]);
}
