// Adds its inputs to the output, as the digits of a number.
@group(0) @binding(0) var<storage> a: u32;
@group(0) @binding(1) var<storage> b: u32;
@group(0) @binding(2) var<storage> c: u32;
@group(0) @binding(3) var<uniform> d: u32;
@group(0) @binding(4) var<uniform> e: u32;
@group(0) @binding(5) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(1)
fn main() {
    out[0] += a + 10 * b + 100 * c + 1000 * d + 10000 * e;
}
