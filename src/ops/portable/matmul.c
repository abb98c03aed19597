// Puts together the launch of a matmul in WGSL, and chooses between the two algorithms that run on any device.
#include "ops/portable/matmul.h"

#include "base/error.h"
#include "ops/portable/pack.h"

static const unsigned char gemm_wgsl[] = {
#include "embedded/gemm.wgsl.inc"
};
static const unsigned char quantized_wgsl[] = {
#include "embedded/quantized.wgsl.inc"
};
static const unsigned char conv2d_wgsl[] = {
#include "embedded/conv2d.wgsl.inc"
};
static const unsigned char matmul_tiled_wgsl[] = {
#include "embedded/matmul_tiled.wgsl.inc"
};
static const unsigned char tile_order_wgsl[] = {
#include "embedded/tile_order.wgsl.inc"
};
static const unsigned char gemv_wgsl[] = {
#include "embedded/gemv.wgsl.inc"
};

static gemm_params params_of(const gemm_problem *problem, const plait_tensor *b) {
    gemm_params params = {
        {(uint32_t)problem->m, (uint32_t)problem->n, (uint32_t)problem->k, (uint32_t)problem->batches},
        .alpha = problem->alpha,
        .beta = problem->beta};
    for (uint32_t i = 0; i < 2; i++) {
        params.a[i] = matmul_stride(&problem->a, i);
        params.b[i] = matmul_stride(b, i);
        params.out[i] = matmul_stride(&problem->out, i);
    }
    return params;
}

void matmul_begin_gemm(op_call *call, const gemm_problem *problem, bool a_k_major, bool b_k_major,
                       matmul_launch *out_matmul) {
    const plait_tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    uint32_t row = a->rank - 2, column = row + 1;
    bool is_out_wide = !matmul_is_gemv(problem->m, problem->n) && portable_is_wide(call, out, column);
    out_matmul->params = params_of(problem, b);
    out_matmul->batches = walk_over((plait_tensor[]){*a, *b, *out}, 3, row);
    out_matmul->launch = (portable_launch){
        "gemm",
        {gemm_wgsl},
        .constants = {{"A_K_MAJOR", a_k_major}, {"B_K_MAJOR", b_k_major}, {"READS_OUT", problem->beta != 0}},
        .operands = {{"a", a, .wide = portable_is_wide(call, a, a_k_major ? column : row)},
                     {"b", b, .wide = portable_is_wide(call, b, b_k_major ? row : column)},
                     {"out", out, .written = true, .wide = is_out_wide}},
        .params = &out_matmul->params,
        .params_size = sizeof out_matmul->params,
        .walk = &out_matmul->batches};
}

// Quantisation blocks are read as f16, the widest type to which they are aligned.
void matmul_begin_quantized(op_call *call, const gemm_problem *problem, matmul_launch *out_matmul) {
    const plait_tensor *x = &problem->a, *out = &problem->out;
    plait_tensor *halves = &out_matmul->halves;
    *halves = problem->b;
    halves->type = PLAIT_F16, halves->shape[1] /= 2, halves->strides[0] /= 2;
    out_matmul->params = params_of(problem, halves);
    out_matmul->batches = walk_over((plait_tensor[]){*x, *out}, 2, x->rank - 2);
    out_matmul->launch =
        (portable_launch){"quantized_matmul",
                          {quantized_wgsl},
                          .constants = {{"BITS", problem->format == PLAIT_Q8_0 ? 8 : 4}, {"A_K_MAJOR", true}},
                          .operands = {{"x", x, .wide = portable_is_wide(call, x, x->rank - 1)},
                                       {"weights", .tensor = halves},
                                       {"out", out, .written = true}},
                          .params = &out_matmul->params,
                          .params_size = sizeof out_matmul->params,
                          .walk = &out_matmul->batches};
}

void matmul_define(matmul_launch *matmul, const char *name, uint32_t value) {
    uint32_t count = 0;
    while (count < PORTABLE_CONSTANTS && matmul->launch.constants[count].name) count++;
    INVARIANT(count < PORTABLE_CONSTANTS);
    matmul->launch.constants[count] = (portable_constant){name, value};
}

uint64_t matmul_count_tiles(const matmul_launch *matmul, uint32_t tile) {
    matmul_size size = matmul->params.size;
    return divide_up(size.m, tile) * divide_up(size.n, tile) * size.batches;
}

bool matmul_suits_tile(const matmul_launch *matmul, uint32_t tile, uint32_t least_count) {
    matmul_size size = matmul->params.size;
    return MIN(size.m, size.n) > tile / 2 && matmul_count_tiles(matmul, tile) >= least_count;
}

// Any matmul can take a fused epilogue. A GEMV can also take a prologue, on its small operand.
static fusion_traits fusion_traits_of(const portable_launch *launch, matmul_size size) {
    uint32_t output = 0, input = launch->files[0] == gemm_wgsl && size.n < size.m;
    while (!launch->operands[output].written) output++;
    fusion_traits traits = {FUSION_ROLE_MATMUL, op_fusion_output(launch->operands[output].tensor, output),
                            .is_tiled = launch->files[3] == tile_order_wgsl};
    if (matmul_is_gemv(size.m, size.n)) traits.input = (fusion_operand){launch->operands[input].tensor->type, input};
    return traits;
}

void matmul_run(op_call *call, matmul_launch *matmul, const unsigned char *algorithm, uint64_t workgroups,
                uint32_t chunk_k) {
    portable_launch *launch = &matmul->launch;
    matmul_define(matmul, "CHUNK_K", matmul->params.size.k > chunk_k ? chunk_k : 0);
    launch->files[1] = algorithm, launch->files[2] = summation_wgsl;
    launch->groups = workgroups;
    launch->traits = fusion_traits_of(launch, matmul->params.size);
    portable_run(call, launch);
}

void matmul_run_tiles(op_call *call, matmul_launch *matmul, const unsigned char *algorithm, uint32_t tile,
                      uint32_t tile_k, uint32_t chunk_k) {
    matmul_define(matmul, "TILE", tile);
    matmul_define(matmul, "TILE_K", tile_k);
    matmul->launch.files[3] = tile_order_wgsl;
    matmul_run(call, matmul, algorithm, matmul_count_tiles(matmul, tile), chunk_k);
}

// With many results and operands that are not contiguous along k, one invocation for each result coalesces best.
static void run_gemv(op_call *call, matmul_launch *matmul, bool is_contiguous_along_k) {
    enum { MANY_RESULTS = 1024, CHUNK_QUADS = 64 }; // the second is for each invocation
    matmul_size size = matmul->params.size;
    uint64_t results = (uint64_t)size.m * size.n * size.batches;
    uint32_t width = is_contiguous_along_k || results < MANY_RESULTS ? portable_reduction_width(call, size.k / 4) : 1;
    matmul->launch.has_reduction_groups = true;
    matmul_define(matmul, "REDUCTION_WIDTH", width);
    matmul_run(call, matmul, gemv_wgsl, portable_reduction_workgroups(width, results), CHUNK_QUADS * 4 * width);
}

// A large GPU is kept busy by about two of the largest tiles on each multiprocessor. A problem with few tiles waits for
// each k-tile's loads, so the smaller tiles are deeper.
static void run_tiled(op_call *call, matmul_launch *matmul) {
    enum { LEAST_LARGE_TILES = 200 };
    enum { PADDED_BYTES = 18 << 10 };               // with no padding, the kernel fits WebGPU's default of 16 KiB
    enum { CHUNK_K = 128, KAHAN_K = 32 * CHUNK_K }; // 128 + 32 plain additions in a row, of the 167 that are safe
    bool is_gpu = call->info->is_gpu;
    uint32_t k = matmul->params.size.k, tile = 32, tile_k = is_gpu && k > CHUNK_K ? 32 : 8;
    if (matmul_suits_tile(matmul, 128, LEAST_LARGE_TILES))
        tile = 128, tile_k = 8;
    else if (matmul_suits_tile(matmul, 64, is_gpu ? MATMUL_LEAST_TILES : 1))
        tile = 64, tile_k = 16;
    matmul_define(matmul, "KAHAN_K", k > KAHAN_K ? KAHAN_K : 0);
    matmul_define(matmul, "PIPELINES", is_gpu);
    matmul_define(matmul, "PADS", call->info->limits.max_workgroup_bytes >= PADDED_BYTES);
    matmul_run_tiles(call, matmul, matmul_tiled_wgsl, tile, tile_k, CHUNK_K);
}

static void multiply(op_call *call, matmul_launch *matmul, bool is_contiguous_along_k) {
    if (matmul_is_gemv(matmul->params.size.m, matmul->params.size.n))
        run_gemv(call, matmul, is_contiguous_along_k);
    else
        run_tiled(call, matmul);
}

// Loads of single elements make a tiled matmul a sixth slower. That is more than the copies cost, where each element
// is used often.
static bool packing_pays(op_call *call, const gemm_problem *problem) {
    enum { MIN_SIDE = 1024, MIN_K = 256 };
    return call->info->is_gpu && MIN(problem->m, problem->n) >= MIN_SIDE && problem->k >= MIN_K &&
           gemm_can_pack(call, problem);
}

void gemm_portable(op_call *call, const void *given) {
    gemm_problem problem = *(const gemm_problem *)given;
    bool is_gemv = matmul_is_gemv(problem.m, problem.n);
    bool a_k_major = is_gemv || gemm_a_is_k_major(&problem), b_k_major = is_gemv || gemm_b_is_k_major(&problem);
    if (packing_pays(call, &problem) && !gemm_pack(call, &problem, a_k_major, b_k_major)) return;
    matmul_launch matmul;
    matmul_begin_gemm(call, &problem, a_k_major, b_k_major, &matmul);
    multiply(call, &matmul, matmul.params.a[1] == 1 && matmul.params.b[0] == 1);
}

void quantized_portable(op_call *call, const void *problem) {
    matmul_launch matmul;
    matmul_begin_quantized(call, problem, &matmul);
    multiply(call, &matmul, true);
}

// An implicit GEMM for each group, as kernels/conv2d.wgsl lays it out.
void conv2d_portable(op_call *call, const void *given) {
    const conv2d_problem *problem = given;
    const plait_tensor *x = &problem->x, *weight = &problem->weight, *out = &problem->out;
    struct {
        matmul_size size;
        uint32_t x[4], weight[4], out[4];
        uint32_t image[2], window[2], result[2], stride[2], padding[2], dilation[2], channels, bias, unused[2];
    } params = {.size = {.m = (uint32_t)(weight->shape[0] / problem->groups),
                         .n = (uint32_t)(plait_tensor_count(out) / out->shape[1]),
                         .k = (uint32_t)(plait_tensor_count(weight) / weight->shape[0]),
                         .batches = problem->groups},
                .channels = (uint32_t)weight->shape[1],
                .bias = (uint32_t)problem->bias.strides[0]};
    portable_strides(x, params.x);
    portable_strides(weight, params.weight);
    portable_strides(out, params.out);
    for (int i = 0; i < 2; i++) {
        params.image[i] = (uint32_t)x->shape[2 + i];
        params.window[i] = (uint32_t)weight->shape[2 + i];
        params.result[i] = (uint32_t)out->shape[2 + i];
        params.stride[i] = problem->stride[i];
        params.padding[i] = problem->padding[i];
        params.dilation[i] = problem->dilation[i];
    }
    matmul_launch matmul = {{"conv2d",
                             {conv2d_wgsl},
                             .constants = {{"B_K_MAJOR", matmul_is_gemv(params.size.m, params.size.n)}},
                             .operands = {{"x", .tensor = x},
                                          {"weight", .tensor = weight},
                                          {"bias", .tensor = &problem->bias},
                                          {"out", out, .written = true}},
                             .params = &params,
                             .params_size = sizeof params},
                            .params.size = params.size};
    multiply(call, &matmul, false);
}
