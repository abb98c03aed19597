// A plain GEMM's operands and result, for the matmul kernels. Those kernels reach a problem only through these four
// functions, so one kernel serves GEMM, quantised weights (quantized.wgsl) and convolution (conv2d.wgsl):
// - begin_batch() selects the batch for the calls that follow.
// - fetch_a() and fetch_b() give four elements: zeros past the end of k, and anything past that of m or n. They lie
//   along k with A_K_MAJOR or B_K_MAJOR, and otherwise along m or n. With read_chunks.wgsl they give eight.
// - write_result() stores up to four elements of a row. A recording inlines a fused epilogue at that store.
struct Params { m: u32, n: u32, k: u32, batches: u32, a: vec2u, b: vec2u, out: vec2u, alpha: f32, beta: f32 }

var<private> base: vec4u;

fn begin_batch(batch: u32) { base = locate(batch); }

// Where a quad lies, and how many of its elements exist.
struct Quad { at: u32, stride: u32, count: u32 }

// `start`, `size` and `strides` are along m or n, and along k. A wide operand takes a shorter way: its quads are whole
// and contiguous, and past m or n it repeats its last, since those results are dropped.
fn find_quad(first: u32, start: vec2u, size: vec2u, strides: vec2u, k_major: bool, wide: bool) -> Quad {
  let count = select(0u, 4u, start.y < size.y);
  if wide && k_major { return Quad(first + min(start.x, size.x - 1) * strides.x + start.y, 1, count); }
  if wide { return Quad(first + min(start.x, size.x - 1) + start.y * strides.y, 1, count); }
  let at = first + start.x * strides.x + start.y * strides.y;
  if k_major { return Quad(at, strides.y, select(0, left_of(size.y, start.y), start.x < size.x)); }
  return Quad(at, strides.x, select(0, left_of(size.x, start.x), start.y < size.y));
}

fn fetch_a(row: u32, k: u32) -> vec4<a_value> {
  let quad = find_quad(base.x, vec2(row, k), vec2(params.m, params.k), params.a, A_K_MAJOR != 0, a_wide);
  return a_load4(quad.at, quad.stride, quad.count);
}

fn fetch_b(k: u32, column: u32) -> vec4<b_value> {
  let quad = find_quad(base.y, vec2(column, k), vec2(params.n, params.k), params.b.yx, B_K_MAJOR != 0, b_wide);
  return b_load4(quad.at, quad.stride, quad.count);
}

fn write_result(row: u32, column: u32, count: u32, acc: vec4f) {
  let at = base.z + row * params.out.x + column * params.out.y;
  var result = params.alpha * acc;
  if READS_OUT != 0 { result += params.beta * out_load4(at, params.out.y, count); }
  out_store4(at, params.out.y, count, result);
}
