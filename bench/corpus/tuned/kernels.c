// The data and sizes of the kernels that the compiler is tuned on.
#include <math.h>
#include <string.h>

#include "../setup.h"
#include "tuned_sources.inc"

static void sph_forces(setup *s) {
    const float radius = 0.1f;
    uint32_t side = by_size(s, 3, 16, 48), cells = side * side * side;
    const uint32_t *start = random_offsets(s, 1, cells, 4, 12), count = start[cells];
    float *next = input(s, 0, (size_t)count * 8);
    for (uint32_t cell = 0; cell < cells; cell++) {
        uint32_t at[] = {cell % side, cell / side % side, cell / side / side};
        for (uint32_t i = start[cell]; i < start[cell + 1]; i++) {
            for (int axis = 0; axis < 3; axis++) *next++ = ((float)at[axis] + between(s, 0.001f, 0.999f)) * radius;
            *next++ = between(s, 950, 1100);
            for (int axis = 0; axis < 3; axis++) *next++ = between(s, -1, 1);
            *next++ = between(s, 0, 5000);
        }
    }
    output(s, 2, (size_t)count * 4, 1e-3, 0);
    UNIFORM(s, {count}, {side}, {.f32 = radius}, {.f32 = 0.125f}, {.f32 = 3.5f}, {.f32 = -9.81f});
    cover(s, (extent){count, 1, 1}, (extent){128, 1, 1});
}

// Atoms near the sites of a cubic lattice. Each lists most of the 56 sites nearest to its own.
static void md_forces(setup *s) {
    enum { MOST = 56 };
    uint32_t side = by_size(s, 6, 26, 80), count = side * side * side;
    float *atom = input(s, 0, (size_t)count * 4);
    uint32_t *listed = input(s, 1, count), *next = input(s, 2, (size_t)count * MOST);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t site[] = {i % side, i / side % side, i / side / side};
        for (int axis = 0; axis < 3; axis++) *atom++ = (float)site[axis] + between(s, 0.4f, 0.6f);
        *atom++ = between(s, -1, 1);
        listed[i] = MOST - below(s, 12);
    }
    for (int near = 0; near < 125; near++) {
        int dx = near % 5 - 2, dy = near / 5 % 5 - 2, dz = near / 25 - 2, squared = dx * dx + dy * dy + dz * dz;
        if (squared == 0 || squared > 5) continue;
        for (uint32_t row = 0; row < side * side; row++) {
            uint32_t first = ((row / side + side + dz) % side * side + (row + side + dy) % side) * side;
            for (uint32_t x = 0; x < side; x++) *next++ = first + (x + side + dx) % side;
        }
    }
    output(s, 3, (size_t)count * 4, 1e-3, 0.002); // a last bit decides whether a pair is within the cutoff
    UNIFORM(s, {count}, {.f32 = (float)side}, {.f32 = 2.25f}, {.f32 = 0.9f}, {.f32 = 1}, {.f32 = 0.8f});
    cover(s, (extent){count, 1, 1}, (extent){128, 1, 1});
}

// The walls keep the grains in the box, so each run has as much to do.
static void dust_advect(setup *s) {
    uint32_t count = by_size(s, 300, 60000, 1500000);
    float *next = in_out(s, 0, (size_t)count * 8, 1e-3, 0.005); // a last bit decides in which step a grain bounces
    for (uint32_t i = 0; i < count; i++) {
        for (int axis = 0; axis < 3; axis++) *next++ = between(s, -6, 6);
        *next++ = between(s, 0.05f, 0.5f);
        for (int axis = 0; axis < 3; axis++) *next++ = between(s, -1, 1);
        *next++ = between(s, 0, 2);
    }
    UNIFORM(s, {.f32 = 1.73f}, {.f32 = 1.41f}, {.f32 = 1}, {count}, {16}, {.f32 = 0.25f}, {.f32 = -1}, {.f32 = 6},
            {.f32 = 0.6f});
    cover(s, (extent){count, 1, 1}, (extent){256, 1, 1});
}

static void csr_residual(setup *s) {
    uint32_t rows = by_size(s, 300, 200000, 2000000);
    random_csr_matrix(s, rows, 3, 19);
    random_input(s, 3, rows);
    random_input(s, 4, rows);
    output(s, 5, rows, 1e-4, 0);
    UNIFORM(s, {rows});
    cover(s, (extent){rows, 1, 1}, (extent){256, 1, 1});
}

static void csr_spmm(setup *s) {
    uint32_t nodes = by_size(s, 20, 12000, 120000), features = by_size(s, 40, 96, 96);
    random_csr_matrix(s, nodes, 4, 44);
    random_input(s, 3, (size_t)nodes * features);
    random_input(s, 4, features);
    output(s, 5, (size_t)nodes * features, 1e-4, 0);
    UNIFORM(s, {nodes}, {features});
    cover(s, (extent){features, nodes, 1}, (extent){32, 8, 1});
}

// Which edges are relaxed depends on the inputs alone, so each run makes the same atomic calls.
static void sssp_relax(setup *s) {
    uint32_t vertices = by_size(s, 600, 200000, 2000000);
    const uint32_t *start = random_offsets(s, 0, vertices, 2, 18);
    uint32_t *edge = input(s, 1, (size_t)start[vertices] * 2);
    uint32_t *distances = input(s, 2, vertices), *next = in_out(s, 3, vertices, 0, 0);
    for (uint32_t v = 0; v < vertices; v++) {
        for (uint32_t e = start[v]; e < start[v + 1]; e++) {
            *edge++ = random_neighbour(s, v, vertices);
            *edge++ = 1 + below(s, 400);
        }
        distances[v] = next[v] = below(s, 5) ? below(s, 1000) : UINT32_MAX;
    }
    UNIFORM(s, {vertices});
    cover(s, (extent){vertices / 2, 1, 1}, (extent){256, 1, 1});
}

// A second run undoes the first, so the values stay bounded.
static void wave3d(setup *s) {
    enum { SLAB = 16 };
    uint32_t nx = by_size(s, 12, 160, 320), ny = by_size(s, 10, 128, 256), nz = by_size(s, 23, 164, 244);
    size_t cells = (size_t)nx * ny * nz;
    random_input(s, 0, cells);
    random_input(s, 1, cells);
    fill_between(s, in_out(s, 2, cells, 1e-4, 0), cells, 0, 1);
    UNIFORM(s, {nx}, {ny}, {nz}, {SLAB}, {.f32 = 0.45f});
    cover(s, (extent){nx, ny, (nz - 4 + SLAB - 1) / SLAB}, (extent){32, 8, 1});
}

static void stencil27(setup *s) {
    uint32_t nx = by_size(s, 20, 128, 320), ny = by_size(s, 7, 96, 250), nz = by_size(s, 6, 64, 200);
    size_t cells = (size_t)nx * ny * nz;
    random_input(s, 0, cells);
    output(s, 1, cells, 1e-5, 0);
    UNIFORM(s, {.f32 = 1.0f / 8}, {.f32 = 1.0f / 16}, {.f32 = 1.0f / 32}, {.f32 = 1.0f / 64}, {nx}, {ny}, {nz});
    cover(s, (extent){nx, ny, nz}, (extent){16, 4, 4});
}

// A lattice of noisy blobs.
static void volume_render(setup *s) {
    enum { COLOURS = 256, LARGEST = 192 };
    uint32_t pixels = by_size(s, 18, 128, 1024), side = by_size(s, 12, 96, LARGEST);
    float wave[LARGEST], *voxel = input(s, 0, (size_t)side * side * side), *next = input(s, 1, (size_t)COLOURS * 4);
    for (uint32_t i = 0; i < side; i++) wave[i] = fabsf(sinf(9.4f * (float)i / (float)side));
    for (uint32_t row = 0; row < side * side; row++)
        for (uint32_t x = 0; x < side; x++)
            *voxel++ = wave[x] * wave[row % side] * wave[row / side] * between(s, 0.9f, 1);
    for (int i = 0; i < COLOURS; i++) {
        float density = (float)i / COLOURS;
        *next++ = 2 * density, *next++ = 0.6f, *next++ = 1 - density, *next++ = density * density;
    }
    output(s, 2, (size_t)pixels * pixels * 4, 2e-3, 0.01); // a last bit decides at which step a ray stops
    UNIFORM(s, {pixels}, {pixels}, {side}, {COLOURS}, {.f32 = 1 / (float)side}, {.f32 = 20}, {.f32 = 0.5f});
    cover(s, (extent){pixels, pixels, 1}, (extent){16, 8, 1});
}

typedef struct bvh_node {
    float low[3];
    uint32_t first;
    float high[3];
    uint32_t count;
} bvh_node;

// Two triangles of a hilly terrain, over the square whose Morton code is `code`, and the leaf that holds them.
static bvh_node terrain_leaf(uint32_t code, float *out_vertices) {
    static const uint32_t corners[] = {0, 1, 2, 2, 1, 3};
    uint32_t square[2] = {0};
    for (unsigned bit = 0; code >> bit; bit++) square[bit % 2] |= (code >> bit & 1) << bit / 2;
    bvh_node leaf = {{INFINITY, INFINITY, INFINITY}, 2 * code, {-INFINITY, -INFINITY, -INFINITY}, 2};
    for (size_t i = 0; i < COUNT_OF(corners); i++) {
        float x = (float)(square[0] + (corners[i] & 1)), z = (float)(square[1] + (corners[i] >> 1));
        float vertex[4] = {x, 3 * sinf(0.21f * x) * cosf(0.17f * z), z, 0};
        memcpy(out_vertices + 4 * i, vertex, sizeof vertex);
        for (int axis = 0; axis < 3; axis++) {
            leaf.low[axis] = fminf(leaf.low[axis], vertex[axis]);
            leaf.high[axis] = fmaxf(leaf.high[axis], vertex[axis]);
        }
    }
    return leaf;
}

// A camera above one edge of the terrain looks down across it. The tree is complete, and laid out as a heap.
static void bvh_trace(setup *s) {
    uint32_t side = by_size(s, 8, 128, 512), leaves = side * side, pixels = by_size(s, 15, 200, 1280);
    bvh_node *nodes = input(s, 0, (2 * (size_t)leaves - 1) * 8);
    float *vertices = input(s, 1, (size_t)leaves * 24), *ray = input(s, 2, (size_t)pixels * pixels * 8);
    for (uint32_t i = 0; i < leaves; i++) nodes[leaves - 1 + i] = terrain_leaf(i, vertices + (size_t)i * 24);
    for (uint32_t i = leaves - 1; i--;) {
        const bvh_node *children = &nodes[nodes[i].first = 2 * i + 1];
        for (int axis = 0; axis < 3; axis++) {
            nodes[i].low[axis] = fminf(children[0].low[axis], children[1].low[axis]);
            nodes[i].high[axis] = fmaxf(children[0].high[axis], children[1].high[axis]);
        }
    }
    for (uint32_t y = 0; y < pixels; y++) {
        for (uint32_t x = 0; x < pixels; x++, ray += 8) {
            ray[0] = 0.49f * (float)side, ray[1] = 3 + 0.15f * (float)side, ray[2] = -0.5f;
            ray[4] = ((float)x + between(s, 0.1f, 0.9f)) / (float)pixels - 0.5f;
            ray[5] = -0.1f - ((float)y + between(s, 0.1f, 0.9f)) / (float)pixels, ray[6] = 1;
        }
    }
    output(s, 3, (size_t)pixels * pixels, 1e-4, 0.005); // a last bit decides on which side of an edge a ray passes
    output(s, 4, (size_t)pixels * pixels, 0, 0.005);
    UNIFORM(s, {pixels * pixels}, {.f32 = 2 * (float)side});
    cover(s, (extent){pixels * pixels, 1, 1}, (extent){64, 1, 1});
}

// The table is 60% full, and holds three of four keys that are asked for.
static void hash_probe(setup *s) {
    uint32_t capacity = by_size(s, 499, 200003, 3000017), queries = by_size(s, 600, 600000, 10000000);
    uint32_t stored = capacity / 5 * 3, *table = input(s, 0, (size_t)capacity * 2), *keys = input(s, 1, queries);
    for (uint32_t key = 1; key <= stored; key++) {
        uint32_t hash = key * 0x9e3779b1u;
        hash = (hash ^ hash >> 15) * 0x85ebca6bu;
        size_t at = (hash ^ hash >> 13) % capacity;
        while (table[2 * at]) at = (at + 1) % capacity;
        table[2 * at] = key;
        table[2 * at + 1] = below(s, stored);
    }
    for (uint32_t i = 0; i < queries; i++) keys[i] = 1 + below(s, stored / 3 * 4);
    output(s, 2, queries, 0, 0);
    UNIFORM(s, {queries}, {capacity});
    cover(s, (extent){queries, 1, 1}, (extent){256, 1, 1});
}

static void sha256(setup *s) {
    enum { BLOCKS = 3 };
    uint32_t messages = by_size(s, 40, 30000, 500000);
    random_bits(s, 0, (size_t)messages * BLOCKS * 16);
    output(s, 1, (size_t)messages * 8, 0, 0);
    UNIFORM(s, {messages}, {BLOCKS});
    cover(s, (extent){messages, 1, 1}, (extent){128, 1, 1});
}

static void bitonic_tiles(setup *s) {
    uint32_t count = by_size(s, 700, 200000, 6000000);
    random_input(s, 0, count);
    output(s, 1, count, 0, 0);
    output(s, 2, count, 0, 0);
    UNIFORM(s, {count});
    cover(s, (extent){(count + 1) / 2, 1, 1}, (extent){256, 1, 1});
}

static void merge_path(setup *s) {
    enum { PER_THREAD = 7 };
    uint32_t a_count = by_size(s, 600, 800000, 10000000), b_count = a_count / 5 * 4, total = a_count + b_count;
    random_offsets(s, 0, a_count - 1, 0, 80);
    random_offsets(s, 1, b_count - 1, 0, 100);
    output(s, 2, total, 0, 0);
    UNIFORM(s, {a_count}, {b_count}, {PER_THREAD});
    cover(s, (extent){(total + PER_THREAD - 1) / PER_THREAD, 1, 1}, (extent){128, 1, 1});
}

static void bilateral(setup *s) {
    uint32_t width = by_size(s, 20, 192, 1920), height = by_size(s, 12, 108, 1080), radius = by_size(s, 2, 4, 4);
    random_image(s, 0, width, height, 4);
    output(s, 1, (size_t)width * height * 4, 1e-4, 0);
    UNIFORM(s, {width}, {height}, {radius}, {.f32 = 2.5f}, {.f32 = 0.15f});
    cover(s, (extent){width, height, 1}, (extent){16, 16, 1});
}

static void median_filter(setup *s) {
    uint32_t width = by_size(s, 20, 256, 1920), height = by_size(s, 9, 144, 1080);
    random_image(s, 0, width, height, 1);
    output(s, 1, (size_t)width * height, 0, 0);
    UNIFORM(s, {width}, {height}, {2});
    cover(s, (extent){width, height, 1}, (extent){32, 4, 1});
}

static void murmur_strings(setup *s) {
    uint32_t strings = by_size(s, 300, 300000, 6000000);
    const uint32_t *offsets = random_offsets(s, 0, strings, 3, 60);
    random_bits(s, 1, offsets[strings] / 4 + 2);
    output(s, 2, strings, 0, 0);
    UNIFORM(s, {strings}, {42});
    cover(s, (extent){strings, 1, 1}, (extent){256, 1, 1});
}

static void separable_blur(setup *s) {
    uint32_t width = by_size(s, 24, 1024, 3840), height = by_size(s, 18, 384, 2160), radius = by_size(s, 3, 9, 9);
    random_bits(s, 0, (size_t)width * height);
    float *weights = input(s, 1, radius + 1), total = -1;
    for (uint32_t i = 0; i <= radius; i++) {
        weights[i] = expf(-3 * (float)(i * i) / (float)(radius * radius));
        total += 2 * weights[i];
    }
    for (uint32_t i = 0; i <= radius; i++) weights[i] /= total;
    output(s, 2, (size_t)width * height, 0, 0.005); // a last bit decides which way a channel rounds
    UNIFORM(s, {width}, {height}, {0}, {1}, {radius});
    cover(s, (extent){width, height, 1}, (extent){16, 16, 1});
}

static void lanczos_resize(setup *s) {
    uint32_t width = by_size(s, 18, 256, 1280), height = by_size(s, 10, 144, 720);
    uint32_t source_width = width / 2 * 3, source_height = height / 2 * 3;
    random_image(s, 0, source_width, source_height, 4);
    output(s, 1, (size_t)width * height * 4, 1e-3, 0);
    UNIFORM(s, {source_width}, {source_height}, {width}, {height}, {.f32 = 3});
    cover(s, (extent){width, height, 1}, (extent){16, 8, 1});
}

// Short pieces of DNA.
static void edit_distance(setup *s) {
    uint32_t pairs = by_size(s, 150, 30000, 400000);
    uint32_t letters = random_offsets(s, 0, 2 * pairs, 8, 24)[2 * (size_t)pairs];
    char *text = input(s, 1, (letters + 3) / 4);
    for (uint32_t i = 0; i < letters; i++) text[i] = "ACGT"[below(s, 4)];
    output(s, 2, pairs, 0, 0);
    UNIFORM(s, {pairs});
    cover(s, (extent){pairs, 1, 1}, (extent){128, 1, 1});
}

static void asian_options(setup *s) {
    uint32_t options = by_size(s, 6, 64, 2000), paths = by_size(s, 200, 1024, 1024), dates = by_size(s, 8, 52, 52);
    float *next = input(s, 0, (size_t)options * 4);
    for (uint32_t i = 0; i < options; i++) {
        float spot = between(s, 50, 150);
        *next++ = spot;
        *next++ = spot * between(s, 0.8f, 1.1f);
        *next++ = between(s, 0.1f, 0.5f);
        *next++ = between(s, 0.25f, 2);
    }
    output(s, 1, options, 1e-3, 0);
    UNIFORM(s, {paths}, {dates / 2}, {2024}, {.f32 = 0.03f});
    cover(s, (extent){options * 128, 1, 1}, (extent){128, 1, 1});
}

// Each star has one sinusoid under noise, and is seen at random times over 30 days.
static void lomb_scargle(setup *s) {
    uint32_t stars = by_size(s, 3, 12, 256), frequencies = by_size(s, 150, 1000, 4000);
    const uint32_t *start = random_offsets(s, 0, stars, by_size(s, 30, 100, 100), by_size(s, 50, 300, 300));
    float(*samples)[2] = input(s, 1, (size_t)start[stars] * 2);
    for (uint32_t star = 0; star < stars; star++) {
        uint32_t count = start[star + 1] - start[star];
        float(*curve)[2] = samples + start[star];
        float omega = between(s, 1, 25), phase = between(s, -3.14f, 3.14f), total = 0;
        for (uint32_t i = 0; i < count; i++) {
            curve[i][0] = 30 * ((float)i + between(s, 0, 1)) / (float)count;
            curve[i][1] = sinf(omega * curve[i][0] + phase) + between(s, -1, 1);
            total += curve[i][1];
        }
        for (uint32_t i = 0; i < count; i++) curve[i][1] -= total / (float)count;
    }
    float *omegas = input(s, 2, frequencies);
    for (uint32_t i = 0; i < frequencies; i++) omegas[i] = 0.5f + 30 * (float)i / (float)frequencies;
    output(s, 3, (size_t)stars * frequencies, 1e-3, 0);
    UNIFORM(s, {frequencies});
    cover(s, (extent){frequencies, stars, 1}, (extent){128, 1, 1});
}

static const corpus_kernel kernels[] = {
    {KERNEL(sph_forces), .is_math_heavy = true},      {KERNEL(md_forces), .is_math_heavy = true},
    {KERNEL(dust_advect), .is_math_heavy = true},     {KERNEL(csr_residual), .is_math_heavy = false},
    {KERNEL(csr_spmm), .is_math_heavy = false},       {KERNEL(sssp_relax), .is_math_heavy = false},
    {KERNEL(wave3d), .is_math_heavy = false},         {KERNEL(stencil27), .is_math_heavy = false},
    {KERNEL(volume_render), .is_math_heavy = true},   {KERNEL(bvh_trace), .is_math_heavy = false},
    {KERNEL(hash_probe), .is_math_heavy = false},     {KERNEL(sha256), .is_math_heavy = false},
    {KERNEL(bitonic_tiles), .is_math_heavy = false},  {KERNEL(merge_path), .is_math_heavy = false},
    {KERNEL(bilateral), .is_math_heavy = true},       {KERNEL(median_filter), .is_math_heavy = false},
    {KERNEL(murmur_strings), .is_math_heavy = false}, {KERNEL(separable_blur), .is_math_heavy = false},
    {KERNEL(lanczos_resize), .is_math_heavy = true},  {KERNEL(edit_distance), .is_math_heavy = false},
    {KERNEL(asian_options), .is_math_heavy = true},   {KERNEL(lomb_scargle), .is_math_heavy = true},
};
const corpus_set tuned_corpus = {kernels, COUNT_OF(kernels)};
