// Attention: its public call, which makes a checked problem, and its portable implementation.
#include <math.h>

#include "ops/portable.h"
#include "ops/problem.h"
#include "runtime/arguments.h"

static const unsigned char attention_wgsl[] = {
#include "embedded/attention.wgsl.inc"
};

enum { BATCH, HEADS, TOKENS, WIDTH };
enum { WORKGROUP = 64, QUERIES = 4 }; // as in the kernel

void attention_portable(op_call *call, const void *given) {
    const attention_problem *problem = given;
    const plait_tensor *q = &problem->q, *k = &problem->k, *v = &problem->v;
    uint32_t columns = v->shape[WIDTH] <= WORKGROUP ? 1 : v->shape[WIDTH] / 2 <= WORKGROUP ? 2 : 4;
    struct {
        uint32_t q[4], k[4], v[4], out[4], mask[4];
        uint32_t batches, key_heads, sharing, queries, keys, width, value_width, key_count, causal;
        float scale;
        uint32_t unused[2];
    } params = {.batches = (uint32_t)q->shape[BATCH],
                .key_heads = (uint32_t)k->shape[HEADS],
                .sharing = (uint32_t)(q->shape[HEADS] / k->shape[HEADS]),
                .queries = (uint32_t)q->shape[TOKENS],
                .keys = (uint32_t)k->shape[TOKENS],
                .width = (uint32_t)q->shape[WIDTH],
                .value_width = (uint32_t)v->shape[WIDTH],
                .key_count = (uint32_t)problem->key_count.strides[0],
                .causal = problem->causal,
                .scale = problem->scale};
    portable_strides(q, params.q);
    portable_strides(k, params.k);
    portable_strides(v, params.v);
    portable_strides(&problem->out, params.out);
    portable_strides(&problem->mask, params.mask);
    portable_run(call,
                 &(portable_launch){"attention",
                                    {attention_wgsl},
                                    .constants = {{"COLUMNS", columns}, {"MASK_HIDES", problem->mask.type == PLAIT_U8}},
                                    .operands = {{"q", q, .wide = portable_is_wide(call, q, WIDTH)},
                                                 {"k", k, .wide = portable_is_wide(call, k, WIDTH)},
                                                 {"v", .tensor = v},
                                                 {"mask", .tensor = &problem->mask},
                                                 {"key_count", .tensor = &problem->key_count},
                                                 {"out", &problem->out, .written = true}},
                                    .params = &params,
                                    .params_size = sizeof params,
                                    .groups = q->shape[BATCH] * k->shape[HEADS] *
                                              divide_up((uint64_t)params.sharing * params.queries, QUERIES) *
                                              divide_up(params.value_width, (uint64_t)columns * WORKGROUP)});
}

static plait_tensor with_four_axes(plait_tensor view) {
    while (view.rank < 4) view = view_with(view, 0, 1);
    return view;
}

static bool take_heads(op_call *call, const plait_attention_desc *desc, attention_problem *problem) {
    if (!op_input(call, "q", desc->q, TYPES_FLOAT) || !op_input_like(call, "k", desc->k, "q", desc->q) ||
        !op_input_like(call, "v", desc->v, "q", desc->q))
        return false;
    problem->q = with_four_axes(*desc->q), problem->k = with_four_axes(*desc->k), problem->v = with_four_axes(*desc->v);
    const uint64_t *q = problem->q.shape, *k = problem->k.shape, *v = problem->v.shape;
    uint32_t rank = desc->q->rank;
    bool fits = rank >= 2 && rank <= 4 && desc->k->rank == rank && desc->v->rank == rank && q[BATCH] == k[BATCH] &&
                q[WIDTH] == k[WIDTH] && k[BATCH] == v[BATCH] && k[HEADS] == v[HEADS] && k[TOKENS] == v[TOKENS] &&
                (k[HEADS] ? q[HEADS] % k[HEADS] : q[HEADS]) == 0;
    return fits || OP_REFUSE(call,
                             "`q` is %s, `k` is %s and `v` is %s. Fix: give [batch, heads, queries, width], "
                             "[batch, key heads, keys, width] and [batch, key heads, keys, value width], with "
                             "heads a multiple of key heads.",
                             SPELL(desc->q), SPELL(desc->k), SPELL(desc->v));
}

static void attend(op_call *call, const plait_attention_desc *desc) {
    attention_problem problem = {.causal = desc->causal};
    if (!take_heads(call, desc, &problem)) return;
    plait_tensor scores = problem.q, batch = view_leading(problem.q, 1), result = *desc->q;
    scores.shape[WIDTH] = problem.k.shape[TOKENS];
    result.shape[result.rank - 1] = problem.v.shape[WIDTH];
    if (desc->mask) problem.mask = op_broadcast(call, "mask", desc->mask, TYPES_FLOAT | 1 << PLAIT_U8, &scores);
    if (desc->key_count) problem.key_count = op_broadcast(call, "key_count", desc->key_count, TYPES_INDEX, &batch);
    if (!op_output(call, "out", desc->out, &result, 0) || !plait_tensor_count(&result)) return;
    problem.out = with_four_axes(*desc->out);
    double width = (double)problem.q.shape[WIDTH];
    problem.scale = (float)(desc->scale.given ? desc->scale.value : 1 / sqrt(fmax(width, 1)));
    op_solve(call, PROBLEM_ATTENTION, desc->implementation, &problem);
}

plait_status plait_attention(plait_device *device, const plait_attention_desc *desc) {
    REQUIRE(desc);
    if (RESERVED_IS_SET(desc)) return refuse_reserved("plait_attention_desc");
    op_call call = op_begin(device, __func__);
    attend(&call, desc);
    return op_end(&call);
}
