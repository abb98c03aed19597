// The rows for recordings: against a launch, a plain CUDA graph, a compute pass, and the same steps unrecorded.
#include "graph_rows.h"

#include <stdlib.h>
#include <string.h>

#include "chain.h"
#include "cuda_peer.h"
#include "wgpu_peer.h"

static const unsigned char pointwise_wgsl[] = {
#include "embedded/pointwise.wgsl.inc"
};

enum { POINTWISE_STEPS = 10, POINTWISE_WORDS = 1 << 26, FEW_STEPS = 1000 };

typedef struct chains {
    chain ours;
    twin cuda;
    shader passes[2];
} chains;

static void one_launch(void *links, unsigned rounds) {
    twin_run(&((chains *)links)->cuda, rounds, true);
}

static void cuda_graph(void *links, unsigned rounds) {
    twin_run_graph(&((chains *)links)->cuda, CHAIN_STEPS, rounds);
}

static void one_pass(void *links, unsigned rounds) {
    while (rounds--) shaders_take_turns(((chains *)links)->passes, CHAIN_STEPS);
}

// The chain's result, from the inputs that the peer was given.
static uint64_t check_on_host(const chains *links) {
    size_t count = links->ours.there.work->buffers[0].words, size = count * sizeof(float), differing = 0;
    float *a = allocate_or_die(3 * size), *b = a + count, *got = b + count;
    links->cuda.buffers.read(links->cuda.buffers.context, 0, 0, a, size);
    links->cuda.buffers.read(links->cuda.buffers.context, 1, 0, b, size);
    require(plait_buffer_read(links->ours.there.device, links->ours.there.bindings[0].buffer, 0, got, size));
    for (size_t i = 0; i < count; i++) {
        for (unsigned step = 0; step < CHAIN_STEPS; step += 2) a[i] = (a[i] + b[i]) * b[i];
        differing += got[i] != a[i];
    }
    free(a);
    return differing;
}

typedef struct row row;
struct row {
    const char *device, *name;
    void (*run)(report *table, plait_device *device, const row *self);
    double target;
    contender *ours, *peer;
};

static void report_result(report *table, const row *self, uint64_t differing, const contest *rules) {
    if (differing) report_wrong(table, self->name, differing);
    if (!differing) report_times(table, self->name, measure(rules), self->target);
}

static void time_cuda_chain(report *table, plait_device *device, const row *self) {
    bool fuses = self->peer != cuda_graph;
    chains links;
    twin_create(&links.cuda, fuses ? &sum_link : &neighbour_link);
    chain_create(&links.ours, device, links.cuda.work, fuses ? &product_link : &neighbour_link, &links.cuda.buffers);
    self->ours(&links, 1);
    if (!fuses) self->peer(&links, 1);
    uint64_t differing = fuses ? check_on_host(&links) : job_compare(&links.ours.there, &links.cuda.buffers);
    unsigned rounds = self->peer == chain_wait_after_each ? 4 : 20;
    report_result(table, self, differing, &(contest){self->ours, self->peer, .context = &links, rounds, 101});
    chain_free(&links.ours);
    twin_free(&links.cuda);
}

static void time_webgpu_chain(report *table, plait_device *device, const row *self) {
    chains links;
    shader_create(&links.passes[0], &sum_link);
    shader_create_reverse(&links.passes[1], &product_link, &links.passes[0]);
    links.passes[0].spins = true;
    chain_create(&links.ours, device, &sum_link, &product_link, &links.passes[0].buffers);
    chain_replay(&links, 1);
    one_pass(&links, 1);
    report_result(table, self, job_compare(&links.ours.there, &links.passes[0].buffers),
                  &(contest){chain_replay, one_pass, .context = &links, 10, 51});
    chain_free(&links.ours);
    for (int i = 0; i < 2; i++) shader_free(&links.passes[i]);
}

// Pointwise kernels

typedef struct pipeline {
    plait_device *device;
    plait_kernel kernels[POINTWISE_STEPS];
    plait_buffer input, between[2], outputs[2];
    plait_graph graph;
    unsigned plans; // that have been asked for
} pipeline;

static plait_buffer new_buffer(plait_device *device, plait_buffer_desc desc) {
    plait_buffer buffer;
    require(plait_buffer_create(device, &desc, &buffer));
    return buffer;
}

static void dispatch_pointwise(const pipeline *work, unsigned step, plait_binding from, plait_binding to) {
    struct {
        float gain;
        uint32_t count;
    } params = {1.25f, POINTWISE_WORDS};
    plait_binding bindings[] = {from, {.input = &params, .size = sizeof params}, to};
    require(plait_dispatch(work->device, &(plait_dispatch_desc){work->kernels[step % POINTWISE_STEPS],
                                                                .bindings = bindings, .binding_count = 3}));
}

static void dispatch_all(const pipeline *work, const plait_buffer *between, plait_buffer output) {
    for (unsigned i = 0; i < POINTWISE_STEPS; i++) {
        dispatch_pointwise(work, i, (plait_binding){.buffer = i ? between[i % 2] : work->input},
                           (plait_binding){.buffer = i + 1 < POINTWISE_STEPS ? between[(i + 1) % 2] : output});
    }
}

static void run_fused(void *context, unsigned rounds) {
    const pipeline *work = context;
    while (rounds--) require(plait_graph_replay(work->device, work->graph));
    require(plait_wait(work->device, PLAIT_FOREVER));
}

static void run_unfused(void *context, unsigned rounds) {
    const pipeline *work = context;
    while (rounds--) dispatch_all(work, work->between, work->outputs[1]);
    require(plait_wait(work->device, PLAIT_FOREVER));
}

static pipeline pipeline_create(plait_device *device, size_t words) {
    pipeline work = {.device = device};
    for (unsigned i = 0; i < POINTWISE_STEPS; i++) {
        plait_kernel_desc desc = {(const char *)pointwise_wgsl,
                                  .overrides = &(plait_override){.name = "which", .value = i}, .override_count = 1};
        require(plait_kernel_create(device, &desc, &work.kernels[i]));
    }
    float *values = allocate_or_die(words * sizeof *values);
    fill_random(values, words);
    work.input = new_buffer(device, (plait_buffer_desc){words * sizeof *values, .data = values});
    free(values);
    for (int i = 0; i < 2; i++) {
        work.between[i] = new_buffer(device, (plait_buffer_desc){.size = words * sizeof(float)});
        work.outputs[i] = new_buffer(device, (plait_buffer_desc){.size = words * sizeof(float)});
    }
    return work;
}

static void time_pointwise(report *table, plait_device *device, const row *self) {
    size_t size = POINTWISE_WORDS * sizeof(float);
    pipeline work = pipeline_create(device, POINTWISE_WORDS);
    plait_buffer_desc unseen = {size, .temporary = true};
    require(plait_graph_begin(device, &work.graph));
    dispatch_all(&work, (plait_buffer[]){new_buffer(device, unseen), new_buffer(device, unseen)}, work.outputs[0]);
    require(plait_graph_end(device, work.graph));
    run_fused(&work, 1);
    run_unfused(&work, 1);
    uint32_t *results = allocate_or_die(2 * size);
    uint64_t differing = 0;
    for (size_t i = 0; i < 2; i++)
        require(plait_buffer_read(device, work.outputs[i], 0, results + i * POINTWISE_WORDS, size));
    for (size_t i = 0; i < POINTWISE_WORDS; i++) differing += results[i] != results[POINTWISE_WORDS + i];
    free(results);
    report_result(table, self, differing, &(contest){run_fused, run_unfused, .context = &work, 2, 11});
}

// Planning

// Each three steps write a slice of a long buffer and then read it all, which fuses in part and makes many ranges. The
// barriers make each plan a new one.
static void plan(pipeline *work, unsigned steps) {
    plait_graph graph;
    require(plait_graph_begin(work->device, &graph));
    for (unsigned bits = ++work->plans; bits; bits /= 2)
        require(bits % 2 ? plait_graph_barrier(work->device, graph)
                         : plait_buffer_fill(work->device, work->input, 0, 0, 4));
    for (unsigned i = 0; i < steps; i++) {
        plait_binding whole = {.buffer = work->outputs[0]},
                      slice = {.buffer = work->outputs[0], .range = plait_bytes(UINT64_C(4) * i, 4)};
        plait_binding from[] = {whole, {.buffer = work->between[0]}, {.buffer = work->between[1]}};
        dispatch_pointwise(work, i % 3, from[i % 3], i % 3 == 2 ? slice : from[i % 3 + 1]);
    }
    require(plait_graph_end(work->device, graph));
    require(plait_graph_free(work->device, graph));
}

static void plan_many(void *work, __attribute__((unused)) unsigned rounds) {
    plan(work, 10 * FEW_STEPS);
}

static void plan_few(void *work, __attribute__((unused)) unsigned rounds) {
    plan(work, FEW_STEPS);
}

static void time_planning(report *table, plait_device *device, const row *self) {
    pipeline work = pipeline_create(device, 1 << 14);
    report_result(table, self, 0, &(contest){plan_many, plan_few, .context = &work, 1, 31});
    plait_stats stats;
    require(plait_device_get_stats(device, &stats));
    if (stats.plan_cache.hits) die("a cache spared us a plan");
}

static const row rows[] = {
    {"cuda", "graph: the chain replayed, against one launch and a wait", time_cuda_chain, 1.5, chain_replay,
     one_launch},
    {"cuda", "graph: the chain recorded anew, against a wait after each step", time_cuda_chain, 1.0 / 20,
     chain_record_and_finish, chain_wait_after_each},
    {"cuda", "graph: steps that cannot fuse, against a plain CUDA graph", time_cuda_chain, 0.85, chain_replay,
     cuda_graph},
    {"cuda", "graph: ten pointwise kernels, against running them unfused", time_pointwise, .target = 1.0 / 5},
    {"webgpu", "graph: the chain replayed, against one compute pass", time_webgpu_chain, .target = 1.0 / 5},
    {"cpu", "graph: ten pointwise kernels, against running them unfused", time_pointwise, .target = 1.0 / 3},
    {"cpu", "graph: planning 10,000 steps, against 1,000", time_planning, .target = 12},
};

// Closing the device frees what its rows made.
static void report_device(report *table, const char *name) {
    plait_device *device = NULL;
    for (const row *next = rows; next < rows + COUNT_OF(rows); next++) {
        if (strcmp(next->device, name) != 0 || !report_wants(table, next->name)) continue;
        if (!device) {
            if (plait_device_open(name, &device) != PLAIT_OK) return report_absent(name, plait_last_error());
            require(plait_kernel_free(device, workload_compile(&sum_link, device, sum_link.wgsl))); // loads a compiler
            if (strcmp(name, "cuda") == 0 && !cuda_peer_open())
                die("the CUDA peer finds no NVRTC. Fix: unset PLAIT_NVRTC.");
            if (strcmp(name, "webgpu") == 0) wgpu_peer_open(device);
            report_begin(table, device, "named in each row");
        }
        next->run(table, device, next);
    }
    if (device && strcmp(name, "webgpu") == 0) wgpu_peer_close();
    require(plait_device_close(device));
}

void report_graphs(report *table) {
    static const char *const names[] = {"cuda", "webgpu", "cpu"};
    for (size_t i = 0; i < COUNT_OF(names); i++) report_device(table, names[i]);
}
