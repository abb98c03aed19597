// The GEMM of f16 and bf16 on subgroup matrices: which problems it takes, and its tiling.
#include "ops/portable/matmul_matrices.h"

#include "ops/portable/matmul.h"
#include "ops/portable/pack.h"
#include "runtime/queue/queue.h"

static const unsigned char matmul_matrices_wgsl[] = {
#include "embedded/matmul_matrices.wgsl.inc"
};

enum { CHUNK = 8, CHUNK_BYTES = 16 };      // what the kernel moves at once
enum { SUBGROUPS = 4, LONGEST_SIDE = 16 }; // of a workgroup; of a product

typedef struct tiling {
    uint32_t side, k;
} tiling;

static const compiler_target *target_of(const op_call *call) {
    return &call->queue->device->target;
}

// In registers, of which a device with narrow subgroups has fewer for each lane too; and in the kernel's array
// `staged`, which holds a k-tile and later a strip of results.
static bool fits(const plait_limits *limits, tiling tile) {
    enum { MOST_FETCHED_WORDS = 64 };
    uint32_t threads = SUBGROUPS * limits->subgroup_size;
    uint32_t operands = 2 * tile.side * (tile.k / CHUNK + 1), results = SUBGROUPS * LONGEST_SIDE * (tile.side / 8 + 2);
    return tile.side <= threads && tile.side * tile.k <= MOST_FETCHED_WORDS * threads &&
           (uint64_t)MAX(operands, results) * CHUNK_BYTES <= limits->max_workgroup_bytes;
}

// Each invocation must have a chunk of each operand to fetch.
static tiling shortened(const plait_limits *limits, tiling tile, uint32_t k) {
    uint32_t least = MAX(LONGEST_SIDE, SUBGROUPS * limits->subgroup_size * CHUNK / tile.side);
    while (tile.k > least && (k <= tile.k / 2 || !fits(limits, tile))) tile.k /= 2;
    return tile;
}

// A problem with few tiles waits for each k-tile's loads, so the smaller tiles are deeper. The last runs anywhere.
static tiling choose_tiling(const op_call *call, const matmul_launch *matmul) {
    static const tiling tilings[] = {{128, 64}, {64, 128}, {32, 128}};
    for (size_t i = 0;; i++) {
        tiling tile = shortened(&call->info->limits, tilings[i], matmul->params.size.k);
        bool suits = fits(&call->info->limits, tile) && matmul_suits_tile(matmul, tile.side, MATMUL_LEAST_TILES);
        if (suits || i + 1 == COUNT_OF(tilings)) return tile;
    }
}

// The device's fastest product of that type into f32 that divides every tiling; or NULL.
static const plait_matrix_product *find_product(const op_call *call, plait_scalar type) {
    for (size_t i = 0; i < call->info->subgroup_matrix_count; i++) {
        const plait_matrix_product *one = &call->info->subgroup_matrices[i];
        if (one->component == type && one->result == PLAIT_F32 && MAX(MAX(one->m, one->n), one->k) <= LONGEST_SIDE)
            return one;
    }
    return NULL;
}

// The kernel gives each subgroup a part of its tile, so it must know how many there are.
static bool has_known_subgroups(const compiler_target *target) {
    enum { MOST_LANES = 64 };
    uint32_t lanes = target->limits.subgroup_size;
    bool has_one_size = target->format == FORMAT_SPIRV ? target->spirv.subgroup_size : !target->emulated_matrix_lanes;
    return has_one_size && lanes <= MOST_LANES && SUBGROUPS * lanes <= target->limits.max_workgroup_invocations;
}

bool gemm_matrices_takes(op_call *call, const void *given) {
    const gemm_problem *problem = given;
    if (problem->a.type == PLAIT_F32 || !problem->k || matmul_is_gemv(problem->m, problem->n)) return false;
    return has_known_subgroups(target_of(call)) && find_product(call, problem->a.type) && gemm_can_pack(call, problem);
}

bool gemm_matrices_wins(op_call *call, const void *given) {
    const gemm_problem *problem = given;
    const plait_matrix_product *product = find_product(call, problem->a.type);
    return call->info->is_gpu && product &&
           product < call->info->subgroup_matrices + target_of(call)->spirv.cooperative_matrix_count &&
           problem->k >= product->k && gemm_matrices_takes(call, problem);
}

void gemm_matrices(op_call *call, const void *given) {
    gemm_problem problem = *(const gemm_problem *)given;
    bool a_k_major = gemm_a_is_k_major(&problem), b_k_major = gemm_b_is_k_major(&problem);
    if (!gemm_pack(call, &problem, a_k_major, b_k_major)) return;
    matmul_launch matmul;
    matmul_begin_gemm(call, &problem, a_k_major, b_k_major, &matmul);
    matmul.launch.has_matrices = matmul.launch.operands[0].as_chunks = matmul.launch.operands[1].as_chunks = true;
    const plait_matrix_product *product = find_product(call, problem.a.type);
    tiling tile = choose_tiling(call, &matmul);
    matmul_define(&matmul, "MMA_M", product->m);
    matmul_define(&matmul, "MMA_N", product->n);
    matmul_define(&matmul, "MMA_K", product->k);
    matmul_define(&matmul, "LANES", call->info->limits.subgroup_size);
    matmul_run_tiles(call, &matmul, matmul_matrices_wgsl, tile.side, tile.k, 0);
}
