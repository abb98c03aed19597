// The kernels that are timed, and running one through plait on any device.
#include "workload.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static const unsigned char saxpy_wgsl[] = {
#include "embedded/saxpy.wgsl.inc"
};
static const unsigned char saxpy_cu[] = {
#include "embedded/saxpy.cu.inc"
};
static const unsigned char stencil_wgsl[] = {
#include "embedded/stencil.wgsl.inc"
};
static const unsigned char stencil_cu[] = {
#include "embedded/stencil.cu.inc"
};
static const unsigned char dot_wgsl[] = {
#include "embedded/dot.wgsl.inc"
};
static const unsigned char dot_cu[] = {
#include "embedded/dot.cu.inc"
};
static const unsigned char histogram_wgsl[] = {
#include "embedded/histogram.wgsl.inc"
};
static const unsigned char histogram_cu[] = {
#include "embedded/histogram.cu.inc"
};
static const unsigned char nbody_wgsl[] = {
#include "embedded/nbody.wgsl.inc"
};
static const unsigned char nbody_cu[] = {
#include "embedded/nbody.cu.inc"
};
static const unsigned char mandelbrot_wgsl[] = {
#include "embedded/mandelbrot.wgsl.inc"
};
static const unsigned char mandelbrot_cu[] = {
#include "embedded/mandelbrot.cu.inc"
};
static const unsigned char matmul_wgsl[] = {
#include "embedded/matmul.wgsl.inc"
};
static const unsigned char matmul_cu[] = {
#include "embedded/matmul.cu.inc"
};
static const unsigned char add_wgsl[] = {
#include "embedded/add.wgsl.inc"
};
static const unsigned char add_cu[] = {
#include "embedded/add.cu.inc"
};
static const unsigned char multiply_wgsl[] = {
#include "embedded/multiply.wgsl.inc"
};
static const unsigned char neighbour_wgsl[] = {
#include "embedded/neighbour.wgsl.inc"
};
static const unsigned char neighbour_cu[] = {
#include "embedded/neighbour.cu.inc"
};
static const unsigned char negate_wgsl[] = {
#include "embedded/negate.wgsl.inc"
};
static const unsigned char negate_cu[] = {
#include "embedded/negate.cu.inc"
};

#define SOURCES(name) #name, (const char *)name##_wgsl, (const char *)name##_cu
#define SQUARE(n) ((size_t)(n) * (n))

enum { SIDE = 16384, BODIES = 131072, PIXELS = 8192, MATRIX = 4096, TINY = 1024, CHAINED = 4096 };
enum { PIECE_WORDS = 4 << 20 }; // of a buffer that the host holds at once

const workload kernel_workloads[KERNEL_COUNT] = {
    {SOURCES(saxpy), SIDE, {SIDE / 256, SIDE}, {256, 1}, 2, SQUARE(SIDE), SQUARE(SIDE), 1e-5, 0},
    {SOURCES(stencil), SIDE, {SIDE / 32, SIDE / 8}, {32, 8}, 2, SQUARE(SIDE), SQUARE(SIDE), 1e-5, 0},
    {SOURCES(dot), SIDE, {SIDE, 1}, {256, 1}, 2, SQUARE(SIDE), SIDE, 1e-5, 0},
    {SOURCES(histogram), SIDE, {SIDE, 1}, {256, 1}, 1, SQUARE(SIDE), 256, 0, 0},
    {SOURCES(nbody), BODIES, {BODIES / 256, 1}, {256, 1}, 1, (size_t)BODIES * 4, (size_t)BODIES * 4, 1e-3, 0},
    // Near the set's edge, one rounding changes the count of steps.
    {SOURCES(mandelbrot), PIXELS, {PIXELS / 32, PIXELS / 8}, {32, 8}, 0, 0, SQUARE(PIXELS), 0, 0.005},
    {SOURCES(matmul), MATRIX, {MATRIX / 64, MATRIX / 64}, {16, 16}, 2, SQUARE(MATRIX), SQUARE(MATRIX), 1e-4, 0},
};
const workload add_workload = {SOURCES(add), 0, {TINY / 256, 1}, {256, 1}, 2, TINY, TINY, 0, 0};
#define LINK(...)                                                                                                      \
    { __VA_ARGS__, 0, {CHAINED / 256, 1}, {256, 1}, 2, CHAINED, CHAINED, 0, 0 }
const workload sum_link = LINK(SOURCES(add)), neighbour_link = LINK(SOURCES(neighbour));
const workload product_link = LINK("multiply", (const char *)multiply_wgsl, NULL);
const workload negate_workload = {SOURCES(negate), 0, {TINY / 256, 1}, {256, 1}, 1, TINY, TINY, 0, 0};

size_t workload_bytes(const workload *work, unsigned buffer) {
    return sizeof(float) * (buffer < work->input_count ? work->input_words : work->output_words);
}

plait_kernel workload_compile(const workload *work, plait_device *device, const char *wgsl) {
    plait_override size = {.name = "n", .value = work->n};
    plait_kernel_desc desc = {.wgsl = wgsl, .name = work->name, .overrides = &size, .override_count = work->n != 0};
    plait_kernel kernel;
    require(plait_kernel_create(device, &desc, &kernel));
    return kernel;
}

void fill_random(float *out_values, size_t count) {
    static uint64_t seed = 1;
    uint64_t state = seed;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        out_values[i] = (float)(int32_t)(state >> 40) * 0x1p-24f;
    }
    seed = state;
}

void job_create(job *out_job, const workload *work, plait_device *device, const peer_buffers *peer) {
    *out_job = (job){.work = work, .device = device};
    out_job->dispatch = (plait_dispatch_desc){.kernel = workload_compile(work, device, work->wgsl),
                                              .bindings = out_job->bindings,
                                              .binding_count = work->input_count + 1,
                                              .grid = plait_groups(work->groups[0], work->groups[1], 1)};
    float *piece = allocate_or_die(PIECE_WORDS * sizeof *piece);
    for (unsigned i = 0; i <= work->input_count; i++) {
        plait_buffer *buffer = &out_job->bindings[i].buffer;
        require(plait_buffer_create(device, &(plait_buffer_desc){.size = workload_bytes(work, i)}, buffer));
        for (size_t first = 0; i < work->input_count && first < work->input_words; first += PIECE_WORDS) {
            size_t count = MIN(PIECE_WORDS, work->input_words - first);
            fill_random(piece, count);
            require(plait_buffer_write(device, *buffer, first * sizeof *piece, piece, count * sizeof *piece));
            if (peer) peer->write(peer->context, i, first * sizeof *piece, piece, count * sizeof *piece);
        }
    }
    free(piece);
}

void job_free(job *ready) {
    for (unsigned i = 0; i < MAX_BINDINGS; i++) require(plait_buffer_free(ready->device, ready->bindings[i].buffer));
    require(plait_kernel_free(ready->device, ready->dispatch.kernel));
    require(plait_trim(ready->device));
}

void job_run(const job *ready, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++) require(plait_dispatch(ready->device, &ready->dispatch));
    require(plait_wait(ready->device, PLAIT_FOREVER));
}

typedef union word {
    float value;
    uint32_t bits;
} word;

static uint64_t count_differences(const word *ours, const word *peers, size_t count, double tolerance) {
    uint64_t differing = 0;
    if (tolerance == 0) {
        for (size_t i = 0; i < count; i++) differing += ours[i].bits != peers[i].bits;
        return differing;
    }
    double squares = 0;
    for (size_t i = 0; i < count; i++) squares += (double)peers[i].value * peers[i].value;
    double bound = tolerance * sqrt(squares / (double)count);
    // Written so that a NaN differs, and so does an output that both sides left at zero.
    for (size_t i = 0; i < count; i++) differing += !(fabsf(ours[i].value - peers[i].value) < bound);
    return differing;
}

uint64_t job_compare(const job *ready, const peer_buffers *peer) {
    const workload *work = ready->work;
    word *ours = allocate_or_die(sizeof *ours * 2 * PIECE_WORDS), *peers = ours + PIECE_WORDS;
    uint64_t differing = 0;
    for (size_t first = 0; first < work->output_words; first += PIECE_WORDS) {
        size_t count = MIN(PIECE_WORDS, work->output_words - first);
        size_t offset = first * sizeof *ours, size = count * sizeof *ours;
        require(plait_buffer_read(ready->device, ready->bindings[work->input_count].buffer, offset, ours, size));
        peer->read(peer->context, work->input_count, offset, peers, size);
        differing += count_differences(ours, peers, count, work->tolerance);
    }
    free(ours);
    return (double)differing > work->share_differing * (double)work->output_words ? differing : 0;
}
