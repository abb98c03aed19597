// The data and sizes of the kernels that are held out from tuning.
#include <math.h>
#include <string.h>

#include "../setup.h"
#include "held_out_sources.inc"

// Four particles a cell, which have drifted by up to a cell since they were sorted.
static void charge_deposit(setup *s) {
    uint32_t side = by_size(s, 5, 40, 110), cells = side * side * side, count = 4 * cells;
    float *next = input(s, 0, (size_t)count * 4);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t cell = i / 4, at[] = {cell % side, cell / side % side, cell / side / side};
        for (int axis = 0; axis < 3; axis++) *next++ = ((float)at[axis] + between(s, 0, 2)) * 0.25f;
        *next++ = between(s, -1, 1);
    }
    output(s, 1, cells, 1e-3, 0);
    s->work->buffers[1].holds_i32 = true;
    UNIFORM(s, {side}, {side}, {side}, {count}, {.f32 = 4}, {.f32 = 65536});
    cover(s, (extent){count, 1, 1}, (extent){256, 1, 1});
}

static void csr_vector(setup *s) {
    uint32_t rows = by_size(s, 30, 20000, 220000);
    random_csr_matrix(s, rows, 20, 200);
    random_input(s, 3, rows);
    output(s, 4, rows, 1e-4, 0);
    UNIFORM(s, {rows}, {.f32 = 0.85f});
    cover(s, (extent){rows * 32, 1, 1}, (extent){128, 1, 1});
}

// A fluid near rest, among rows of square pillars.
static void lbm_d2q9(setup *s) {
    uint32_t width = by_size(s, 30, 640, 2560), height = by_size(s, 15, 800, 1440);
    size_t cells = (size_t)width * height;
    float *planes = input(s, 0, 9 * cells);
    for (size_t q = 0; q < 9; q++) {
        float weight = q == 0 ? 4.0f / 9 : q < 5 ? 1.0f / 9 : 1.0f / 36;
        fill_between(s, planes + q * cells, cells, 0.9f * weight, 1.1f * weight);
    }
    uint32_t *solid = input(s, 1, cells);
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++) *solid++ = (x + 10) % 100 < 20 && (y + 15) % 100 < 20;
    output(s, 2, 9 * cells, 1e-4, 0);
    UNIFORM(s, {width}, {height}, {.f32 = 1.7f});
    cover(s, (extent){width, height, 1}, (extent){64, 2, 1});
}

static void sdf_scene(setup *s) {
    uint32_t width = by_size(s, 14, 256, 1280), height = by_size(s, 10, 144, 720), shapes = by_size(s, 3, 9, 9);
    word *next = input(s, 0, (size_t)shapes * 8);
    for (uint32_t i = 0; i < shapes; i++) {
        next++->f32 = between(s, -3, 3);
        next++->f32 = between(s, 0.3f, 1.5f);
        next++->f32 = between(s, -1.5f, 3);
        next++->u32 = i % 3;
        for (int axis = 0; axis < 3; axis++) next++->f32 = between(s, 0.3f, 0.7f);
        next++->f32 = between(s, 0.1f, 0.2f);
    }
    output(s, 1, (size_t)width * height * 4, 2e-3, 0.01); // a last bit decides at which step a ray stops
    UNIFORM(s, {width}, {height}, {shapes}, {96}, {.f32 = 0.3f}, {.f32 = 30}, {.f32 = 0.9f});
    cover(s, (extent){width, height, 1}, (extent){8, 8, 1});
}

static void radix_scatter(setup *s) {
    enum { SHIFT = 8, BITS = 4, DIGITS = 1 << BITS };
    uint32_t count = by_size(s, 400, 400000, 6000000), groups = (count + 255) / 256;
    const uint32_t *keys = random_bits(s, 0, count);
    uint32_t *offsets = input(s, 1, (size_t)DIGITS * groups);
    for (uint32_t i = 0; i < count; i++) offsets[(keys[i] >> SHIFT) % DIGITS * groups + i / 256]++;
    for (uint32_t i = 0, total = 0; i < DIGITS * groups; i++) {
        total += offsets[i];
        offsets[i] = total - offsets[i];
    }
    output(s, 2, count, 0, 0);
    UNIFORM(s, {count}, {SHIFT}, {BITS});
    cover(s, (extent){count, 1, 1}, (extent){256, 1, 1});
}

typedef struct skin_vertex {
    float position[3];
    uint8_t joints[4];
    float normal[3];
    uint8_t weights[4];
} skin_vertex;

// A tube around a chain of bones. Each vertex follows its own bone and up to three that are near it.
static void skin_crowd(setup *s) {
    uint32_t vertices = by_size(s, 150, 16000, 16000), characters = by_size(s, 3, 24, 500);
    uint32_t bones = by_size(s, 10, 64, 64);
    skin_vertex *mesh = input(s, 0, (size_t)vertices * 8);
    for (uint32_t i = 0; i < vertices; i++) {
        float angle = between(s, -3.14f, 3.14f), x = cosf(angle), z = sinf(angle);
        float height = 2 * (float)i / (float)vertices;
        mesh[i] = (skin_vertex){{0.2f * x, height, 0.2f * z}, .normal = {x, 0, z}, .weights = {255}};
        uint32_t own = i * bones / vertices, others = below(s, 4);
        mesh[i].joints[0] = (uint8_t)own;
        for (uint32_t k = 1; k <= others; k++) {
            mesh[i].joints[k] = (uint8_t)((own + 2 * k - below(s, 2)) % bones);
            mesh[i].weights[k] = (uint8_t)(1 + below(s, 60));
            mesh[i].weights[0] -= mesh[i].weights[k];
        }
    }
    float *next = input(s, 1, (size_t)characters * bones * 16);
    for (uint32_t i = 0; i < characters * bones; i++, next += 16) {
        float yaw = between(s, -0.7f, 0.7f), pitch = between(s, -0.7f, 0.7f);
        float columns[4][4] = {{cosf(yaw), 0, -sinf(yaw), 0},
                               {sinf(yaw) * sinf(pitch), cosf(pitch), cosf(yaw) * sinf(pitch), 0},
                               {sinf(yaw) * cosf(pitch), -sinf(pitch), cosf(yaw) * cosf(pitch), 0},
                               {0, 0, 0, 1}};
        fill_between(s, columns[3], 3, -1, 1);
        memcpy(next, columns, sizeof columns);
    }
    output(s, 2, (size_t)characters * vertices * 4, 1e-4, 0);
    output(s, 3, (size_t)characters * vertices, 0, 0.005); // a last bit decides which way a component rounds
    UNIFORM(s, {vertices}, {bones});
    cover(s, (extent){vertices, characters, 1}, (extent){128, 1, 1});
}

// Adds a tree's nodes level by level, and gives their count. Past the third level, one node in four stops early.
static uint32_t random_tree(setup *s, uint32_t depth, uint32_t features, uint32_t *out_nodes) {
    uint32_t count = 1;
    for (uint32_t level = 0, at = 0; level <= depth; level++) {
        for (uint32_t end = count; at < end; at++) {
            if (level == depth || (level >= 3 && below(s, 4) == 0)) {
                out_nodes[at] = (uint16_t)(below(s, 4001) - 2000);
                continue;
            }
            uint32_t feature = below(s, features), last_left = 32 + below(s, 192);
            out_nodes[at] = count << 16 | feature << 8 | last_left;
            count += 2;
        }
    }
    return count;
}

// The bins are quantiles, so each is as likely as any other.
static void boosted_trees(setup *s) {
    enum { FEATURES = 32, SHALLOWEST = 5, DEEPEST = 10 };
    uint32_t rows = by_size(s, 300, 12000, 600000), count = by_size(s, 8, 100, 100);
    random_bits(s, 0, (size_t)rows * FEATURES / 4);
    uint32_t *next = input(s, 1, (size_t)count * 2), *nodes = input(s, 2, (size_t)count << (DEEPEST + 1));
    for (uint32_t i = 0, root = 0; i < count; i++) {
        uint32_t depth = SHALLOWEST + below(s, DEEPEST - SHALLOWEST + 1);
        *next++ = root;
        *next++ = depth;
        root += random_tree(s, depth, FEATURES, nodes + root);
    }
    output(s, 3, rows, 0, 0);
    UNIFORM(s, {rows}, {count}, {.i32 = -500});
    cover(s, (extent){rows, 1, 1}, (extent){128, 1, 1});
}

// Most frames favour the blank, which is token 0. An utterance has enough frames for any of its transcripts.
static void ctc_score(setup *s) {
    enum { VOCABULARY = 32 };
    uint32_t utterances = by_size(s, 2, 8, 400), candidates = by_size(s, 3, 16, 16), count = utterances * candidates;
    uint32_t longest = by_size(s, 20, 63, 63);
    uint32_t frames = random_offsets(s, 0, utterances, 2 * longest, 5 * longest)[utterances];
    float *row = input(s, 1, (size_t)frames * VOCABULARY);
    for (uint32_t frame = 0; frame < frames; frame++, row += VOCABULARY) {
        fill_between(s, row, VOCABULARY, -2, 2);
        row[below(s, 4) ? 0 : below(s, VOCABULARY)] += 6;
        float total = 0;
        for (int token = 0; token < VOCABULARY; token++) total += expf(row[token]);
        for (int token = 0; token < VOCABULARY; token++) row[token] -= logf(total);
    }
    uint32_t letters = random_offsets(s, 2, count, longest / 2, longest)[count], *labels = input(s, 3, letters);
    for (uint32_t i = 0; i < letters; i++) labels[i] = 1 + below(s, VOCABULARY - 1);
    output(s, 4, count, 2e-5, 0);
    UNIFORM(s, {candidates}, {VOCABULARY});
    cover(s, (extent){candidates * 128, utterances, 1}, (extent){128, 1, 1});
}

static const corpus_kernel kernels[] = {
    {KERNEL(charge_deposit), .is_math_heavy = false}, {KERNEL(csr_vector), .is_math_heavy = false},
    {KERNEL(lbm_d2q9), .is_math_heavy = false},       {KERNEL(sdf_scene), .is_math_heavy = true},
    {KERNEL(radix_scatter), .is_math_heavy = false},  {KERNEL(skin_crowd), .is_math_heavy = false},
    {KERNEL(boosted_trees), .is_math_heavy = false},  {KERNEL(ctc_score), .is_math_heavy = true},
};
const corpus_set held_out_corpus = {kernels, COUNT_OF(kernels)};
