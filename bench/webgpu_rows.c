// The rows for the webgpu device, against plain wgpu-native.
#include "webgpu_rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "corpus/setup.h"
#include "corpus_rows.h"
#include "wgpu_peer.h"

#define EACH_TARGET 1.1
#define MEAN_TARGET 0.9
#define SPH_ROW "webgpu kernel sph"

enum { NAME_CAPACITY = 64 };

static const unsigned char sph_wgsl[] = {
#include "embedded/sph.wgsl.inc"
};

// One row's work, ready on both sides.
typedef struct sides {
    job ours;
    shader peer;
    plait_dispatch_desc trip;
    float *input, *our_output, *peer_output; // of a round trip
} sides;

typedef struct row {
    const char *name;
    contender *ours, *peer;
    unsigned rounds, samples;
    double target;
    bool peer_spins;
} row;

static void our_queued(void *both, unsigned rounds) {
    job_run(&((sides *)both)->ours, rounds);
}

static void peer_queued(void *both, unsigned rounds) {
    shader_run(&((sides *)both)->peer, rounds);
}

static void our_waits(void *both, unsigned rounds) {
    while (rounds--) our_queued(both, 1);
}

static void peer_waits(void *both, unsigned rounds) {
    while (rounds--) peer_queued(both, 1);
}

static void our_trips(void *context, unsigned rounds) {
    sides *both = context;
    while (rounds--) require(plait_run(both->ours.device, &both->trip));
}

static void peer_trips(void *context, unsigned rounds) {
    sides *both = context;
    while (rounds--) shader_round_trip(&both->peer, both->input, both->peer_output);
}

static uint64_t compare_trips(const sides *both) {
    uint64_t differing = 0;
    for (size_t i = 0; i < both->ours.work->buffers[1].words; i++)
        differing += both->our_output[i] != both->peer_output[i];
    return differing;
}

// wgpu-native does not zero workgroup memory, so the peer's histogram is wrong. Ours must count each value once.
static uint64_t compare_outputs(const sides *both) {
    const workload *work = both->ours.work;
    if (strcmp(work->name, "histogram") != 0) return job_compare(&both->ours, &both->peer.buffers);
    uint32_t bins[256];
    uint64_t total = 0;
    require(plait_buffer_read(both->ours.device, both->ours.bindings[1].buffer, 0, bins, sizeof bins));
    for (size_t i = 0; i < COUNT_OF(bins); i++) total += bins[i];
    return total != work->buffers[0].words;
}

// Gives the ratio, or 0 for a row that is not wanted or whose results differ.
static double report_row(report *table, plait_device *device, const workload *work, const row *rules) {
    if (!report_wants(table, rules->name)) return 0;
    bool travels = rules->ours == our_trips;
    size_t words = travels ? work->buffers[0].words : 1;
    float *host = allocate_or_die(3 * words * sizeof *host);
    sides both = {.input = host, .our_output = host + words, .peer_output = host + 2 * words};
    shader_create(&both.peer, work);
    both.peer.spins = rules->peer_spins;
    job_create(&both.ours, work, device, &both.peer.buffers);
    plait_binding bindings[] = {{.input = both.input, .size = words * sizeof *host},
                                {.output = both.our_output, .size = words * sizeof *host}};
    both.trip = (plait_dispatch_desc){.kernel = both.ours.dispatch.kernel, .bindings = bindings, .binding_count = 2};
    fill_random(both.input, words);

    rules->ours(&both, 1);
    rules->peer(&both, 1);
    uint64_t differing = travels ? compare_trips(&both) : compare_outputs(&both);
    timing times = {0, 1};
    if (differing) {
        report_wrong(table, rules->name, differing);
    } else {
        times = measure(&(contest){rules->ours, rules->peer, .context = &both, rules->rounds, rules->samples});
        report_times(table, rules->name, times, rules->target);
    }
    job_free(&both.ours);
    shader_free(&both.peer);
    free(host);
    return times.ours / times.peer;
}

static const char *kernel_name(char *out_name, const workload *work) {
    snprintf(out_name, NAME_CAPACITY, "webgpu kernel %s", work->name);
    return out_name;
}

// The matmul has a target of its own, and would flatter the mean, so it is left out of that.
static void report_kernels(report *table, plait_device *device) {
    double product = 1;
    for (const workload *work = kernel_workloads; work < kernel_workloads + KERNEL_COUNT; work++) {
        char name[NAME_CAPACITY];
        row rules = {kernel_name(name, work), our_queued,           peer_queued, .rounds = 8,
                     .samples = 33,           .target = EACH_TARGET};
        bool is_matmul = strcmp(work->name, "matmul") == 0;
        if (is_matmul) rules = (row){name, our_queued, peer_queued, .rounds = 1, .samples = 7, .target = 0.1};
        if (strcmp(work->name, "nbody") == 0) rules.rounds = 1;
        double ratio = report_row(table, device, work, &rules);
        if (!is_matmul) product *= ratio;
    }
    if (product > 0)
        report_ratio(table, "webgpu kernels but matmul, geometric mean", pow(product, 1.0 / (KERNEL_COUNT - 1)),
                     MEAN_TARGET);
}

static const corpus_rows corpora[] = {
    {"webgpu corpus, tuned", &tuned_corpus, CORPUS_FOR_GPU, .each = EACH_TARGET, .mean = MEAN_TARGET},
    {"webgpu corpus, held out", &held_out_corpus, CORPUS_FOR_GPU, .each = EACH_TARGET, .mean = MEAN_TARGET},
};

static double report_corpus_row(report *table, plait_device *device, const workload *work, const char *name,
                                double target) {
    return report_row(table, device, work,
                      &(row){name, our_queued, peer_queued, .rounds = 8, .samples = 21, .target = target});
}

// Particles lie anywhere, so the cells' lists differ in length.
static void set_up_sph(setup *s) {
    enum { SIDE = 64, CELLS = SIDE * SIDE * SIDE, COUNT = 8 * CELLS };
    float *positions = input(s, 0, (size_t)4 * COUNT);
    uint32_t *start = input(s, 1, CELLS + 1);
    for (uint32_t i = 0; i < COUNT; i++) start[below(s, CELLS) + 1]++;
    for (uint32_t cell = 0; cell < CELLS; cell++) {
        const uint32_t corner[] = {cell % SIDE, cell / SIDE % SIDE, cell / SIDE / SIDE};
        start[cell + 1] += start[cell];
        for (size_t i = start[cell]; i < start[cell + 1]; i++)
            for (size_t axis = 0; axis < 3; axis++)
                positions[4 * i + axis] = (float)corner[axis] + between(s, 0, 0.999f);
    }
    output(s, 2, COUNT, 1e-4, 0);
    UNIFORM(s, {COUNT}, {SIDE}, {.f32 = 1});
    cover(s, (extent){COUNT, 1, 1}, (extent){128, 1, 1});
}

static void report_sph(report *table, plait_device *device) {
    if (!report_wants(table, SPH_ROW)) return;
    workload work =
        corpus_workload(&(corpus_kernel){"sph", (const char *)sph_wgsl, .set_up = set_up_sph}, CORPUS_FOR_GPU);
    report_corpus_row(table, device, &work, SPH_ROW, EACH_TARGET);
    corpus_workload_free(&work);
}

// plait spins while it waits, so each row with a wait is also timed against a peer that does.
static const struct overhead {
    const workload *work;
    uint32_t words;
    row rules;
} overheads[] = {
    {&add_workload, 1 << 10, {"launch, queued, against one pass", our_queued, peer_queued, 500, 51, 1.1, false}},
    {&add_workload, 1 << 10, {"launch and wait", our_waits, peer_waits, 50, 51, 1.1, false}},
    {&add_workload, 1 << 10, {"launch and wait, the peer spinning", our_waits, peer_waits, 50, 51, 1.1, true}},
    {&negate_workload, 1 << 10, {"round trip of 4 KiB", our_trips, peer_trips, 50, 51, 1.0, false}},
    {&negate_workload, 1 << 10, {"round trip of 4 KiB, the peer spinning", our_trips, peer_trips, 50, 51, 1.0, true}},
    {&negate_workload, 1 << 20, {"round trip of 4 MiB", our_trips, peer_trips, 4, 31, 1.0, false}},
    {&negate_workload, 1 << 20, {"round trip of 4 MiB, the peer spinning", our_trips, peer_trips, 4, 31, 1.0, true}},
};

static void report_overheads(report *table, plait_device *device, bool is_gpu) {
    for (const struct overhead *next = overheads; next < overheads + COUNT_OF(overheads); next++) {
        workload work = *next->work;
        workload_resize(&work, next->words, next->words);
        work.groups[0] = next->words / work.workgroup_size[0];
        if (is_gpu || !next->rules.peer_spins) report_row(table, device, &work, &next->rules);
    }
}

// Opening the device and the peer takes a while.
static bool wants_a_row(const report *table) {
    char name[NAME_CAPACITY];
    bool wanted = report_wants(table, SPH_ROW);
    for (size_t i = 0; i < KERNEL_COUNT; i++) wanted |= report_wants(table, kernel_name(name, &kernel_workloads[i]));
    for (size_t i = 0; i < COUNT_OF(corpora); i++) wanted |= corpus_is_wanted(table, &corpora[i]);
    for (size_t i = 0; i < COUNT_OF(overheads); i++) wanted |= report_wants(table, overheads[i].rules.name);
    return wanted;
}

void report_webgpu(report *table) {
    if (!wants_a_row(table)) return;
    plait_device *device = NULL;
    const plait_device_info *info;
    if (plait_device_open("webgpu", &device) == PLAIT_ERROR_NO_DEVICE) {
        report_absent("The webgpu device", plait_last_error());
        return;
    }
    if (!device) die("%s", plait_last_error());
    require(plait_device_get_info(device, &info));
    report_begin(table, device, wgpu_peer_open(device));
    if (info->is_gpu) { // they are sized for one
        report_kernels(table, device);
        report_sph(table, device);
        for (size_t i = 0; i < COUNT_OF(corpora); i++) report_corpus(table, device, &corpora[i], report_corpus_row);
    }
    report_overheads(table, device, info->is_gpu);
    wgpu_peer_close();
    require(plait_device_close(device));
}
