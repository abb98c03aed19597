// Numbers that another locale would misread, and that other floating-point modes would change or trap on.
@group(0) @binding(0) var<storage, read_write> x: array<f32, 5>;

@compute @workgroup_size(1)
fn main() {
    var zero = 0.0;
    x[0] = x[0] + 0.1;
    x[1] = 0.1;
    x[2] = 1e-40;
    x[3] = 1 / zero;
    x[4] = x[4] * 2.5;
}
