// Matmuls, convolution and attention against plain loops, on random problems. test_matmuls.c runs these tests on a few
// problems each, and long_matmuls.c on many.
#ifndef PLAIT_TESTS_OPS_MATMULS_H
#define PLAIT_TESTS_OPS_MATMULS_H

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gemm_case.h"

static const plait_scalar floats[] = {PLAIT_F32, PLAIT_F16, PLAIT_BF16};

// Tuned attention rounds its weights to the inputs' type.
static double tolerance_of(plait_scalar type) {
    return type == PLAIT_F32 ? 1e-4 : type == PLAIT_F16 ? 2e-3 : 2e-2;
}

TEST(gemm_matches_plain_loops) {
    static const gemm_case cases[] = {
        {1, 1, 1, 1, PLAIT_F32, .beta = 0},
        {2, 7, 5, 0, PLAIT_F32, .beta = 0},
        {1, 0, 5, 3, PLAIT_F32, .beta = 0},
        {3, 12, 40, 20, PLAIT_F32, .shares_b = true},
        {1, 68, 36, 24, PLAIT_F16, {LAYOUT_SWAPPED, LAYOUT_SWAPPED}, .beta = 2},
        {2, 2, 11, 260, PLAIT_BF16, {LAYOUT_PLAIN, LAYOUT_SWAPPED}, .beta = -1},
    };
    samples_seed(1);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) check_gemm(cases[i], i);
    EACH_ROUND(round, 2) {
        gemm_case c = {1 + random_below(3), 1 + random_below(70), 1 + random_below(70),
                       random_below(40),    floats[round % 3],    .beta = random_below(2)};
        for (int i = 0; i < 3; i++) c.layouts[i] = round ? random_below(3) : LAYOUT_SCATTERED;
        c.shares_b = random_below(2);
        check_gemm(c, round);
    }
    if (device_is("reference")) return; // the largest tiles would take it minutes
    const char *own = device_is("cpu") ? "packed" : "portable";
    check_gemm((gemm_case){3, 1028, 900, 12, PLAIT_F32, .implementation = own}, 0);
    check_gemm((gemm_case){1, 131, 150, 301, PLAIT_F32, .implementation = own}, 0);
}

TEST(matmuls_of_few_rows_or_columns_match_plain_loops) {
    static const gemm_case cases[] = {
        {1, 1, 67, 96, PLAIT_F32, {LAYOUT_PLAIN, LAYOUT_SWAPPED}, .beta = 0},
        {2, 4, 531, 19, PLAIT_F16, {LAYOUT_SCATTERED, LAYOUT_PLAIN}, .beta = 1},
        {2, 37, 3, 45, PLAIT_F16, {LAYOUT_PLAIN, LAYOUT_PLAIN, LAYOUT_SCATTERED}, .beta = 0},
        {2, 10, 19, 288, PLAIT_F32, {LAYOUT_PLAIN, LAYOUT_SWAPPED}, .beta = 0},
        {1, 41, 2, 11, PLAIT_F32, {LAYOUT_SWAPPED, LAYOUT_PLAIN}, .beta = 0},
    };
    if (!device_is("cpu")) skip(); // these shapes are chosen for its own GEMV kernels
    samples_seed(7);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) check_gemm(cases[i], i);
    for (uint32_t round = 0; round < 4 * (sample_effort - 1); round++) {
        uint64_t sizes[] = {1 + random_below(4), 1 + random_below(round % 8 < 2 ? 20000 : 300)};
        check_gemm((gemm_case){1 + random_below(2),
                               sizes[round % 2],
                               sizes[1 - round % 2],
                               random_below(100),
                               floats[round % 3],
                               {random_below(2), random_below(2), random_below(3)},
                               .beta = 0},
                   round / 2);
    }
}

// A library with threads and a fork handler of its own, as OpenBLAS has, would leave the matmul unfinished.
TEST(a_fork_during_a_matmul_leaves_the_parent_running) {
    enum { SIDE = 768, MATMULS = 8, FORKS = 16 };
    if (!device_is("cpu")) skip(); // only there does a matmul run on the process's threads
    plait_tensor ones, out = {0};
    assert_ok(plait_tensor_create(
        device, &(plait_buffer_desc){.type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){SIDE, SIDE}}, &ones));
    assert_ok(plait_fill(device, 1, &ones));
    assert_ok(plait_matmul(device, &ones, &ones, &out));
    assert_ok(plait_fill(device, 0, &out));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    for (int i = 0; i < MATMULS; i++) assert_ok(plait_matmul(device, &ones, &ones, &out));
    alarm(120); // which ends the program if a fork or the wait hangs
    for (int i = 0; i < FORKS; i++) {
        pid_t forked = fork();
        if (forked == 0) _exit(0);
        assert_int_equal(waitpid(forked, NULL, 0), forked);
    }
    float last;
    assert_ok(plait_buffer_read(device, out.buffer, (SIDE * SIDE - 1) * sizeof last, &last, sizeof last));
    alarm(0);
    assert_true(last == SIDE);
}

TEST(cublaslt_gives_the_same_answers_where_it_is_installed) {
    sample *one = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(8, 8));
    plait_status status = plait_gemm(device, &(plait_gemm_desc){&one->tensor, &one->tensor, &(plait_tensor){.rank = 0},
                                                                .implementation = "cublaslt"});
    samples_free();
    if (status == PLAIT_ERROR_UNSUPPORTED) skip();
    samples_seed(8);
    for (uint32_t i = 0; i < 12; i++)
        check_gemm((gemm_case){1 + i % 2,
                               136 - i / 8,
                               72 - i / 8,
                               i == 3 ? 2048 : 200,
                               floats[i % 3],
                               {i / 2 % 2, i / 4 % 2},
                               i % 3 ? 0 : i % 4,
                               i == 5,
                               "cublaslt"},
                   i);
}

// Fills a row's blocks with random bytes after a scale that is a power of two, and gives the weights that they mean.
static void make_blocks(plait_quantization format, uint64_t k, double *bytes, double *weights) {
    for (uint64_t block = 0; block < k / 32; block++, weights += 32) {
        uint32_t exponent = 8 + random_below(4);
        *bytes++ = 0, *bytes++ = exponent << 2;
        double scale = ldexp(1, (int)exponent - 15);
        for (int i = 0; i < (format == PLAIT_Q8_0 ? 32 : 16); i++) {
            int byte = (int)random_below(256), high = byte >> 4;
            *bytes++ = byte;
            weights[i] = scale * (format == PLAIT_Q8_0 ? (int8_t)byte : (byte & 15) - 8);
            if (format == PLAIT_Q4_0) weights[i + 16] = scale * (high - 8);
        }
    }
}

TEST(quantized_matmuls_follow_gguf_blocks) {
    samples_seed(2);
    EACH_ROUND(round, 4) {
        plait_quantization format = round % 2 ? PLAIT_Q4_0 : PLAIT_Q8_0;
        uint64_t m = round / 2 % 2 ? 3 + random_below(9) : 1, n = 5 + random_below(40),
                 k = 32 * (uint64_t)(1 + random_below(8));
        uint64_t row_bytes = k / 32 * (format == PLAIT_Q8_0 ? 34 : 18);
        sample *x = sample_random(floats[round % 3], random_below(3), SHAPE(2, m, k));
        sample *blocks = sample_blank(PLAIT_U8, LAYOUT_PLAIN, SHAPE(n, row_bytes));
        sample *weights = sample_blank(PLAIT_F32, LAYOUT_PLAIN, SHAPE(n, k));
        sample *out = sample_blank(PLAIT_F32, random_below(3), SHAPE(2, m, n));
        for (uint64_t i = 0; i < n; i++)
            make_blocks(format, k, blocks->values + i * row_bytes, weights->values + i * k);
        sample_send(blocks);
        maybe_record(round);
        assert_ok(plait_quantized_matmul(
            device, &(plait_quantized_desc){&x->tensor, &blocks->tensor, format, .out = &out->tensor}));
        maybe_replay();
        for (uint64_t i = 0; i < out->count; i++)
            for (uint64_t j = 0; j < k; j++)
                out->values[i] += x->values[i / n * k + j] * weights->values[i % n * k + j];
        assert_holds(out, 1e-3);
        samples_free();
    }
}

static double convolve_at(const plait_conv2d_desc *desc, const sample *x, const sample *weight, uint64_t index) {
    const uint64_t *image = x->tensor.shape, *window = weight->tensor.shape, *out = desc->out->shape;
    uint64_t filter = index / out[3] / out[2] % out[1], batch = index / out[3] / out[2] / out[1];
    uint64_t taps = weight->count / window[0];
    double sum = 0;
    for (uint64_t tap = 0; tap < taps; tap++) {
        uint64_t channel = filter / (out[1] / desc->groups) * window[1] + tap / window[3] / window[2];
        uint64_t in_y = index / out[3] % out[2] * desc->stride[0] + tap / window[3] % window[2] * desc->dilation[0] -
                        desc->padding[0];
        uint64_t in_x = index % out[3] * desc->stride[1] + tap % window[3] * desc->dilation[1] - desc->padding[1];
        if (in_y < image[2] && in_x < image[3])
            sum += weight->values[filter * taps + tap] *
                   x->values[((batch * image[1] + channel) * image[2] + in_y) * image[3] + in_x];
    }
    return sum;
}

TEST(conv2d_matches_plain_loops) {
    samples_seed(3);
    EACH_ROUND(round, 4) {
        plait_conv2d_desc desc = {.groups = 1 + random_below(3)};
        uint64_t channels = 1 + random_below(4),
                 filters = (uint64_t)desc.groups * (round % 2 ? 1 : 5 + random_below(8));
        uint64_t image[2], window[2], result[2];
        for (int i = 0; i < 2; i++) {
            desc.stride[i] = 1 + random_below(2), desc.padding[i] = random_below(3),
            desc.dilation[i] = 1 + random_below(2);
            image[i] = 5 + random_below(6), window[i] = 1 + random_below(3);
            result[i] =
                (image[i] + 2 * (uint64_t)desc.padding[i] - (window[i] - 1) * desc.dilation[i] - 1) / desc.stride[i] +
                1;
        }
        plait_scalar type = floats[round / 2 % 3];
        sample *x = sample_random(type, random_below(3), SHAPE(2, channels * desc.groups, image[0], image[1]));
        sample *weight = sample_random(type, random_below(3), SHAPE(filters, channels, window[0], window[1]));
        sample *bias = round % 4 == 3 ? NULL : sample_random(type, random_below(3), SHAPE(filters));
        sample *out = sample_blank(type, random_below(3), SHAPE(2, filters, result[0], result[1]));
        desc.x = &x->tensor, desc.weight = &weight->tensor, desc.bias = bias ? &bias->tensor : NULL,
        desc.out = &out->tensor;
        maybe_record(round);
        assert_ok(plait_conv2d(device, &desc));
        maybe_replay();
        for (uint64_t i = 0; i < out->count; i++)
            out->values[i] =
                convolve_at(&desc, x, weight, i) + (bias ? bias->values[i / result[0] / result[1] % filters] : 0);
        assert_holds(out, 1e-4);
        samples_free();
    }
}

typedef struct attention_case {
    sample *q, *k, *v, *out, *mask, *key_count;
    bool causal;
    const char *implementation;
} attention_case;

static void attend_row(const attention_case *c, uint64_t row) {
    const uint64_t *q = c->q->tensor.shape, *v = c->v->tensor.shape;
    plait_tensor scores = {.rank = 4, .shape = {q[0], q[1], q[2], v[2]}};
    uint64_t batch = row / q[2] / q[1], first_key = row / q[2] / (q[1] / v[1]) * v[2];
    double keys = c->key_count ? fmin(c->key_count->values[batch], (double)v[2]) : (double)v[2], total = 0;
    if (c->causal) keys -= (double)(q[2] - 1 - row % q[2]);
    double *out = c->out->values + row * v[3];
    for (uint64_t i = 0; i < v[3]; i++) out[i] = 0;
    for (uint64_t key = 0; (double)key < keys; key++) {
        double score = 0, mask = c->mask ? sample_broadcast_at(c->mask, &scores, row * v[2] + key) : 0;
        if (c->mask && c->mask->tensor.type == PLAIT_U8) mask = mask != 0 ? 0 : -INFINITY;
        for (uint64_t i = 0; i < q[3]; i++)
            score += c->q->values[row * q[3] + i] * c->k->values[(first_key + key) * q[3] + i];
        double weight = exp(score / sqrt((double)q[3]) + mask);
        total += weight;
        for (uint64_t i = 0; i < v[3]; i++) out[i] += weight * c->v->values[(first_key + key) * v[3] + i];
    }
    for (uint64_t i = 0; i < v[3] && total > 0; i++) out[i] /= total;
}

static void attend(const attention_case *c) {
    assert_ok(plait_attention(
        device, &(plait_attention_desc){&c->q->tensor, &c->k->tensor, &c->v->tensor, &c->out->tensor,
                                        c->mask ? &c->mask->tensor : NULL, c->key_count ? &c->key_count->tensor : NULL,
                                        .causal = c->causal, .implementation = c->implementation}));
}

static void check_attention(const attention_case *c) {
    for (uint64_t row = 0; row < c->out->count / c->out->tensor.shape[3]; row++) attend_row(c, row);
    assert_holds(c->out, tolerance_of(c->q->tensor.type));
}

TEST(attention_matches_plain_loops) {
    samples_seed(4);
    EACH_ROUND(round, 4) {
        plait_scalar type = floats[round % 3];
        uint64_t heads = 1 + random_below(2), heads_per_group = 1 + random_below(3), queries = 1 + random_below(7);
        uint64_t keys = round % 4 == 3 ? random_below(4) : 60 + random_below(30),
                 head_dim = round % 2 ? 1 + random_below(19) : 8;
        uint64_t value_dim = round % 4 == 3 ? 60 + random_below(300) : head_dim;
        attention_case c = {.causal = round % 4 != 1};
        c.q = sample_random(type, round % 3, SHAPE(2, heads * heads_per_group, queries, head_dim));
        c.k = sample_random(type, round % 3, SHAPE(2, heads, keys, head_dim));
        c.v = sample_random(type, random_below(3), SHAPE(2, heads, keys, value_dim));
        c.out = sample_blank(type, random_below(3), SHAPE(2, heads * heads_per_group, queries, value_dim));
        if (round % 4 == 1) c.mask = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(queries, keys));
        if (round % 4 == 2) c.mask = sample_random(PLAIT_U8, LAYOUT_SCATTERED, SHAPE(2, 1, 1, keys));
        for (uint64_t i = 0; c.mask && i < c.mask->count; i++)
            if (i < keys || random_below(2)) c.mask->values[i] = round % 4 == 1 ? -INFINITY : 0;
        if (c.mask) sample_send(c.mask);
        maybe_record(round);
        attend(&c);
        maybe_replay();
        check_attention(&c);
        samples_free();
    }
}

// The longest KV cache is split between workgroups. Each cache holds NaNs past its count.
TEST(attention_for_decoding_matches_plain_loops) {
    static const struct {
        plait_scalar type, mask;
        uint64_t heads, heads_per_group, queries, keys, head_dim, value_dim;
        double count;
    } cases[] = {{PLAIT_F16, 0, 2, 3, 1, 300, 64, 64, 261},          {PLAIT_F32, PLAIT_U8, 1, 1, 2, 600, 72, 12, 401},
                 {PLAIT_BF16, PLAIT_BF16, 2, 2, 4, 131, 128, 80, 2}, {PLAIT_F16, 0, 2, 4, 1, 4100, 128, 128, 4000},
                 {PLAIT_F32, 0, 3, 3, 1, 257, 64, 64, 256},          {PLAIT_BF16, 0, 1, 2, 3, 900, 256, 256, 700},
                 {PLAIT_F16, PLAIT_F32, 1, 2, 1, 2500, 8, 8, 0}};
    samples_seed(9);
    for (uint32_t i = 0; i < (sample_effort > 1 && !device_is("reference") ? COUNT_OF(cases) : 2); i++) {
        uint64_t heads = cases[i].heads, keys = cases[i].keys, queries = cases[i].queries, batch = 1 + i / 2 % 2;
        bool may_not_fit =
            cases[i].head_dim > 128 && (device_is("webgpu") || device_is("vulkan")); // in workgroup memory
        may_not_fit |= device_info->limits.subgroup_size < 8 || device_info->limits.max_workgroup_bytes <= 16 << 10;
        attention_case c = {.causal = i % 3, .implementation = may_not_fit ? NULL : "decode"};
        c.q = sample_random(cases[i].type, i % 3,
                            SHAPE(batch, heads * cases[i].heads_per_group, queries, cases[i].head_dim));
        c.k = sample_random(cases[i].type, LAYOUT_PLAIN, SHAPE(batch, heads, keys, cases[i].head_dim));
        c.v = sample_random(cases[i].type, LAYOUT_PLAIN, SHAPE(batch, heads, keys, cases[i].value_dim));
        c.out = sample_blank(cases[i].type, i % 3,
                             SHAPE(batch, heads * cases[i].heads_per_group, queries, cases[i].value_dim));
        if (cases[i].mask) c.mask = sample_random(cases[i].mask, LAYOUT_SCATTERED, SHAPE(queries, keys));
        for (uint64_t j = 0; cases[i].mask == PLAIT_U8 && j < c.mask->count; j += 3) c.mask->values[j] = 0;
        c.key_count = sample_blank(PLAIT_U32, LAYOUT_PLAIN, SHAPE(batch));
        for (uint64_t j = 0; j < batch; j++) c.key_count->values[j] = cases[i].count + 97 * (double)j;
        c.k->values[c.k->count - 1] = c.v->values[c.v->count - 1] = NAN;
        sample *changed[] = {c.k, c.v, c.key_count, c.mask};
        for (size_t j = 0; j < COUNT_OF(changed) && changed[j]; j++) sample_send(changed[j]);
        maybe_record(i);
        attend(&c);
        maybe_replay();
        check_attention(&c);
        samples_free();
    }
}

TEST(a_cache_length_changes_between_replays_and_masks_what_is_past_it) {
    samples_seed(5);
    attention_case c = {.causal = true};
    c.q = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(2, 2, 2, 8));
    c.k = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(2, 1, 70, 8));
    c.v = sample_random(PLAIT_F32, LAYOUT_PLAIN, SHAPE(2, 1, 70, 8));
    c.out = sample_blank(PLAIT_F32, LAYOUT_PLAIN, SHAPE(2, 2, 2, 8));
    c.key_count = sample_blank(PLAIT_I32, LAYOUT_PLAIN, SHAPE(2));
    c.k->values[66 * (size_t)8] = c.v->values[66 * (size_t)8] = NAN;
    sample_send(c.k);
    sample_send(c.v);
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    attend(&c);
    assert_ok(plait_graph_end(device, graph));
    static const double counts[][2] = {{1, 70}, {66, -3}, {0, 1000}, {64, 65}};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        c.key_count->values[0] = counts[i][0], c.key_count->values[1] = counts[i][1];
        sample_send(c.key_count);
        assert_ok(plait_graph_replay(device, graph));
        check_attention(&c);
    }
    samples_free();
}

#define MATMUL_TESTS                                                                                                   \
    cmocka_unit_test(gemm_matches_plain_loops), cmocka_unit_test(quantized_matmuls_follow_gguf_blocks),                \
        cmocka_unit_test(matmuls_of_few_rows_or_columns_match_plain_loops),                                            \
        cmocka_unit_test(cublaslt_gives_the_same_answers_where_it_is_installed),                                       \
        cmocka_unit_test(a_fork_during_a_matmul_leaves_the_parent_running),                                            \
        cmocka_unit_test(conv2d_matches_plain_loops), cmocka_unit_test(attention_matches_plain_loops),                 \
        cmocka_unit_test(attention_for_decoding_matches_plain_loops),                                                  \
        cmocka_unit_test(a_cache_length_changes_between_replays_and_masks_what_is_past_it)

#endif
