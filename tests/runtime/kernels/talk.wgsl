enable f16, plait_printf;

@group(0) @binding(0) var<storage, read_write> x: array<u32>;

fn say(value: u32) { printf("%u ", value); }

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  say(x[id.x]);
  x[id.x] += 10;
}

@compute @workgroup_size(2, 2)
fn phases(@builtin(global_invocation_id) id: vec3u) {
  printf("%d", id);
  workgroupBarrier();
  if id.x % 2 == 1 { printf("!"); }
  _ = x[0];
}

@compute @workgroup_size(1)
fn formats() {
  let one = x[0];
  printf("%d %i %u %x|%5d|%-4d|%04X|%+d|", -i32(one), one - 2, -i32(one), one * 255, one, one, one * 171, one);
  printf("%f %.2e %g %8.3f|%d %d|", f32(one) / 4, f32(one) * 1500, 0.5h * f16(one), vec2(1.5, f32(one)), one > 0, 7);
  printf("100%% \"größe\" */ \\\t%lu\n", one,);
  x[0] = 0;
}

@compute @workgroup_size(1)
fn wide() {
  printf("%d %x %.17g", -i64(x[0]) << 40, u64(x[0]) << 63, f64(x[0]) / 10);
  x[0] = 0;
}

@compute @workgroup_size(1)
fn endless() {
  printf("begun");
  while x[0] > 0 { x[1]++; }
}
