// Planning attention.
#include "ops/tuned/plan.h"

enum { TILE = 128, TILES_HELD = 5, WARP_ROWS = 16 };

static bool map_heads(tuned_launch *launch, unsigned number, const tuned_attention *problem, const tuned_heads *given) {
    const attention_shape *shape = &problem->shape;
    bool is_output = given == &problem->output, is_per_query = is_output || given == &problem->queries;
    const unsigned sizes[] = {problem->width, is_per_query ? shape->queries : shape->keys,
                              is_per_query ? shape->heads : shape->heads / shape->heads_per_group, problem->batches};
    const long long strides[] = {given->row, given->head, given->batch};
    for (int axis = 0; axis < 3; axis++)
        if (sizes[axis + 1] > MAX_EXTENT || !steps_by_vectors(strides[axis], sizes[axis + 1], problem->type))
            return false;
    launch->memories[number] = given->memory;
    launch->maps[number] = plan_map(number, sizes, strides, is_output ? WARP_ROWS : TILE);
    return !given->memory.is_misaligned;
}

bool tuned_plan_attention(const tuned_card *card, const tuned_attention *problem, tuned_plan *out_plan) {
    const attention_shape *shape = &problem->shape;
    if (card->architecture != HOPPER || problem->type == PLAIT_F32) return false;
    if (problem->width > 2 * BOX_WIDTH || problem->width % 8 || !(shape->scale > 0)) return false;
    if (problem->is_causal && shape->queries > shape->keys) return false;

    out_plan->count = 0;
    tuned_launch *launch = plan_add(out_plan, TUNED_ATTENTION_WGMMA, problem->type);
    int width = plan_set(launch, "WIDTH", problem->width > BOX_WIDTH ? 2 * BOX_WIDTH : BOX_WIDTH);
    plan_set(launch, "IS_CAUSAL", problem->is_causal);
    launch->shared_bytes = TILES_HELD * TILE * width * 2 + HOPPER_SPARE_BYTES;
    launch->shape.attention = *shape;
    const tuned_heads *tensors[] = {&problem->queries, &problem->keys, &problem->values, &problem->output};
    for (unsigned i = 0; i < TUNED_MAX_MEMORIES; i++)
        if (!map_heads(launch, i, problem, tensors[i])) return false;
    return plan_set_grid(launch, divide_up(shape->queries, TILE) * shape->heads * problem->batches, HOPPER_THREADS);
}
