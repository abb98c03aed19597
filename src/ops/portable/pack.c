// Copies the operands of a matmul into whole, aligned vectors.
#include "ops/portable/pack.h"

#include "ops/portable/matmul.h"

static const unsigned char pack_wgsl[] = {
#include "embedded/pack.wgsl.inc"
};

enum { VECTOR_BYTES = 16, MAX_PACKED_BYTES = 1 << 30, PACK_WORKGROUP = 256 };

// The operand with the axis of its smaller stride last. Its *lines*, which are its rows or its columns, run along that.
// `k_axis` is 1 for A and 0 for B.
static plait_tensor as_lines(const plait_tensor *operand, uint32_t k_axis, bool is_k_major) {
    return k_axis == is_k_major ? *operand : view_swapped(*operand, operand->rank - 2, operand->rank - 1);
}

static uint32_t vector_length(const plait_tensor *operand) {
    return VECTOR_BYTES / tensor_element_size(operand);
}

static bool is_in_vectors(op_call *call, const plait_tensor *lines) {
    uint32_t last = lines->rank - 1;
    for (uint32_t i = 0; i < last; i++)
        if (lines->shape[i] != 1 && lines->strides[i] % vector_length(lines)) return false;
    return lines->strides[last] == 1 && lines->shape[last] % vector_length(lines) == 0 &&
           op_is_aligned(call, lines, VECTOR_BYTES);
}

// With the shape of its copy: batches that are broadcast appear once, and lines are whole vectors.
static plait_tensor padded(plait_tensor lines) {
    for (uint32_t i = 0; i + 2 < lines.rank; i++)
        if (!lines.strides[i]) lines.shape[i] = 1;
    lines.shape[lines.rank - 1] = divide_up(lines.shape[lines.rank - 1], vector_length(&lines)) * vector_length(&lines);
    return lines;
}

static bool can_pack(op_call *call, plait_tensor lines) {
    plait_tensor copy = padded(lines);
    uint64_t most_bytes = MIN((uint64_t)MAX_PACKED_BYTES, call->info->limits.max_buffer_bytes);
    return is_in_vectors(call, &lines) || plait_tensor_count(&copy) * tensor_element_size(&copy) <= most_bytes;
}

// A copy in scratch memory, whose lines are padded with zeros.
static plait_tensor pack(op_call *call, const plait_tensor *lines) {
    uint32_t last = lines->rank - 1;
    plait_tensor views[] = {padded(*lines), padded(*lines)};
    plait_tensor copy = op_scratch(call, lines->type, lines->rank, views->shape);
    if (!op_is_good(call)) return copy;
    for (uint32_t i = 0; i <= last; i++) views[1].strides[i] = i == last;
    uint32_t params[] = {(uint32_t)(plait_tensor_count(&copy) / 4), (uint32_t)lines->shape[last],
                         (uint32_t)lines->strides[last]};
    portable_walk walk = walk_over(views, COUNT_OF(views), lines->rank);
    portable_run(call, &(portable_launch){"pack",
                                          {pack_wgsl},
                                          .operands = {{"x", .tensor = lines}, {"out", &copy, true, .wide = true}},
                                          .params = params,
                                          .params_size = sizeof params,
                                          .walk = &walk,
                                          .groups = divide_up(params[0], PACK_WORKGROUP)});
    for (uint32_t i = 0; i + 1 < last; i++)
        if (!lines->strides[i]) copy.shape[i] = lines->shape[i], copy.strides[i] = 0;
    return copy;
}

static plait_tensor packed(op_call *call, const plait_tensor *operand, uint32_t k_axis, bool is_k_major) {
    plait_tensor lines = as_lines(operand, k_axis, is_k_major);
    if (is_in_vectors(call, &lines)) return *operand;
    lines = pack(call, &lines);
    return op_is_good(call) ? as_lines(&lines, k_axis, is_k_major) : *operand;
}

bool gemm_can_pack(op_call *call, const gemm_problem *problem) {
    return can_pack(call, as_lines(&problem->a, 1, gemm_a_is_k_major(problem))) &&
           can_pack(call, as_lines(&problem->b, 0, gemm_b_is_k_major(problem)));
}

bool gemm_pack(op_call *call, gemm_problem *problem, bool a_k_major, bool b_k_major) {
    problem->a = packed(call, &problem->a, 1, a_k_major);
    problem->b = packed(call, &problem->b, 0, b_k_major);
    return op_is_good(call);
}
