// NVIDIA's Vulkan driver may take 2^31 for the least i32 in such a product.

fn put_wide(x: i64) { put(u32(x >> 32)); put(u32(x)); }

@compute @workgroup_size(1)
fn main() {
  put_wide(i64(I(3)) * 2147483648li); //= 1 0x80000000
  put_wide(i64(I(-5)) << 31); //= 0xfffffffd 0x80000000
  put_wide(i64(I(7)) * 1073741824li * 2); //= 3 0x80000000
  put_wide(4294967295li * i64(I(-2))); //= 0xfffffffe 2
  put_wide(i64(u64(i64(I(-1))) * 2147483648lu)); //= 0xffffffff 0x80000000
  put_b(i64(I(6)) * 2147483648li < i64(U(0))); //= 0
}
