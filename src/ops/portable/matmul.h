// Matmuls and convolution in WGSL. A kernel's source has two halves: the problem's file says how elements are loaded
// and stored (kernels/gemm.wgsl, quantized.wgsl or conv2d.wgsl), and the algorithm's file multiplies them. So a launch
// is made in two stages too, which src/ops/cpu uses for its own algorithms:
//
//     matmul_launch matmul;
//     matmul_begin_gemm(call, problem, a_k_major, b_k_major, &matmul);
//     matmul_define(&matmul, "TILE", 64);
//     matmul_run(call, &matmul, matmul_packed_wgsl, matmul_count_tiles(&matmul, 64), chunk_k);
#ifndef PLAIT_OPS_PORTABLE_MATMUL_H
#define PLAIT_OPS_PORTABLE_MATMUL_H

#include <sys/param.h>

#include "ops/common/problem.h"
#include "ops/portable/portable.h"

// Rows of the table in src/ops/choose.c, which take every problem on every device.
void gemm_portable(op_call *call, const void *given);
void quantized_portable(op_call *call, const void *problem);
void conv2d_portable(op_call *call, const void *given);

// With no more rows than this, or no more columns, a matmul is treated as a GEMV.
enum { GEMV_MAX_ROWS = 4 };

static inline bool matmul_is_gemv(uint64_t m, uint64_t n) {
    return MIN(m, n) <= GEMV_MAX_ROWS;
}

// The start of every problem's struct Params.
typedef struct matmul_size {
    uint32_t m, n, k, batches;
} matmul_size;

typedef struct gemm_params {
    matmul_size size;
    uint32_t a[2], b[2], out[2]; // the strides of a row and of a column
    float alpha, beta;
} gemm_params;

// `launch` points into the other members, so this must not be copied.
typedef struct matmul_launch {
    portable_launch launch;
    gemm_params params; // a convolution uses only the size
    portable_walk batches;
    plait_tensor halves; // quantised weights, seen as f16
} matmul_launch;

// The stride of a matrix's rows (axis 0) or columns (axis 1), whatever its batch axes.
static inline uint32_t matmul_stride(const plait_tensor *operand, uint32_t axis) {
    return (uint32_t)operand->strides[operand->rank - 2 + axis];
}

// Whether the operand's stride along k is the smaller of its two.
static inline bool gemm_a_is_k_major(const gemm_problem *problem) {
    return matmul_stride(&problem->a, 1) <= matmul_stride(&problem->a, 0);
}

static inline bool gemm_b_is_k_major(const gemm_problem *problem) {
    return matmul_stride(&problem->b, 0) < matmul_stride(&problem->b, 1);
}

// An operand is loaded along k if it is said to be K-major, and otherwise along m or n.
void matmul_begin_gemm(op_call *call, const gemm_problem *problem, bool a_k_major, bool b_k_major,
                       matmul_launch *out_matmul);

// The operands are x, weights and out, so an algorithm's own come from index 3 on.
void matmul_begin_quantized(op_call *call, const gemm_problem *problem, matmul_launch *out_matmul);

// Adds a WGSL constant.
void matmul_define(matmul_launch *matmul, const char *name, uint32_t value);

// Over all the batches.
uint64_t matmul_count_tiles(const matmul_launch *matmul, uint32_t tile);

// With fewer tiles than this, about half of a large GPU would be idle, and smaller tiles are faster.
enum { MATMUL_LEAST_TILES = 72 };

// Whether the result fills more than half of each side of such a tile, and has at least that many tiles.
bool matmul_suits_tile(const matmul_launch *matmul, uint32_t tile, uint32_t least_count);

// `chunk_k` is the longest k that the algorithm may sum with no compensation; see kernels/summation.wgsl.
void matmul_run(op_call *call, matmul_launch *matmul, const unsigned char *algorithm, uint64_t workgroups,
                uint32_t chunk_k);

// The same for an algorithm that gives each workgroup a tile by kernels/tile_order.wgsl.
void matmul_run_tiles(op_call *call, matmul_launch *matmul, const unsigned char *algorithm, uint32_t tile,
                      uint32_t tile_k, uint32_t chunk_k);

#endif
