// For devices that can cancel it.
@group(0) @binding(0) var<storage, read_write> out: array<i32>;

@compute @workgroup_size(1)
fn main() {
    while (out[0] >= 0) {
        out[0] = (out[0] + 1) & 0xFF;
    }
}
