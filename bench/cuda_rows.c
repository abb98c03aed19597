// The rows for the cuda device, against hand-written CUDA.
#include "cuda_rows.h"

#include <stdio.h>
#include <stdlib.h>

#include "corpus_rows.h"
#include "twin_rows.h"

static void ours_queued_in_context(void *both, unsigned rounds) {
    cuda_peer_set_current(true);
    ours_queued(both, rounds);
    cuda_peer_set_current(false);
}

static void ours_waiting(void *both, unsigned rounds) {
    for (unsigned i = 0; i < rounds; i++) ours_queued(both, 1);
}

static void peer_waiting(void *both, unsigned rounds) {
    twin_run(&((pair *)both)->peer, rounds, true);
}

static const kernel_rows kernels = {"kernel", .each = 1.10, .mean = 0.92};
static const corpus_rows corpora[] = {
    {"corpus tuned", &tuned_corpus, CORPUS_FOR_GPU, .each = 1.15, .mean = 0.97},
    {"corpus held out", &held_out_corpus, CORPUS_FOR_GPU, .each = 1.15, .mean = 1.0},
    {"fast math", &tuned_corpus, CORPUS_FOR_GPU, .fast_math = true, .each = 1.05, .mean = 1.05},
    {"fast math, held out", &held_out_corpus, CORPUS_FOR_GPU, .fast_math = true, .each = 1.05, .mean = 1.05},
};

static void report_launches(report *table, plait_device *device) {
    static const struct {
        const char *name;
        contender *ours, *peer;
        unsigned rounds;
    } rows[] = {
        {"launch, queued", ours_queued, twin_queued, 500},
        {"launch, queued, by a thread that uses CUDA itself", ours_queued_in_context, twin_queued, 500},
        {"launch and wait", ours_waiting, peer_waiting, 100},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!report_wants(table, rows[i].name)) continue;
        pair both;
        contest rules = {rows[i].ours, rows[i].peer, .context = &both, .rounds = rows[i].rounds, .samples = 101};
        if (pair_create(&both, &add_workload, device, table, rows[i].name))
            report_times(table, rows[i].name, measure(&rules), 1.10);
        pair_free(&both);
    }
}

typedef struct trip {
    plait_device *device;
    plait_dispatch_desc run;
    twin peer;
    float *input, *our_output, *peer_output;
} trip;

static void our_trips(void *context, unsigned rounds) {
    trip *both = context;
    for (unsigned i = 0; i < rounds; i++) require(plait_run(both->device, &both->run));
}

static void peer_trips(void *context, unsigned rounds) {
    trip *both = context;
    twin_round_trip(&both->peer, rounds, both->input, both->peer_output);
}

typedef struct trip_row {
    const char *name;
    uint32_t words;
    unsigned rounds, samples;
    double target;
} trip_row;

static const trip_row trip_rows[] = {
    {"round trip: 4 KiB up, a kernel, 4 KiB back", 1 << 10, 50, 101, 1.0},
    {"round trip: 256 MiB up, a kernel, 256 MiB back", 1 << 26, 1, 11, 0.6},
};

static void report_round_trip(report *table, plait_device *device, const trip_row *row) {
    if (!report_wants(table, row->name)) return;
    workload work = negate_workload;
    workload_resize(&work, row->words, row->words);
    work.groups[0] = row->words / work.workgroup_size[0];
    size_t size = workload_bytes(&work, 0);
    trip both = {.device = device, .input = allocate_or_die(3 * size)};
    both.our_output = both.input + row->words;
    both.peer_output = both.our_output + row->words;
    plait_binding bindings[] = {{.input = both.input, .size = size}, {.output = both.our_output, .size = size}};
    both.run = (plait_dispatch_desc){
        .kernel = workload_compile(&work, device, work.wgsl), .bindings = bindings, .binding_count = 2};
    twin_create(&both.peer, &work);
    fill_random(both.input, row->words);
    our_trips(&both, 1);
    peer_trips(&both, 1);
    uint64_t differing = 0;
    for (size_t i = 0; i < row->words; i++) differing += both.our_output[i] != both.peer_output[i];
    contest rules = {our_trips, peer_trips, .context = &both, .rounds = row->rounds, .samples = row->samples};
    if (differing) report_wrong(table, row->name, differing);
    if (!differing) report_times(table, row->name, measure(&rules), row->target);
    twin_free(&both.peer);
    require(plait_kernel_free(device, both.run.kernel));
    free(both.input);
}

static plait_stats stats_of(plait_device *device) {
    plait_stats stats;
    require(plait_device_get_stats(device, &stats));
    return stats;
}

typedef struct compilation {
    const workload *work;
    plait_device *device;
    char *wgsl; // a text that the device has not seen
    unsigned edition;
} compilation;

static void prepare_cold_compile(void *context) {
    compilation *cold = context;
    free(cold->wgsl);
    if (asprintf(&cold->wgsl, "%s// %u\n", cold->work->wgsl, ++cold->edition) < 0) die("the host has no memory left");
    empty_disk_cache();
}

static void our_compile(void *context, __attribute__((unused)) unsigned rounds) {
    const compilation *cold = context;
    require(plait_kernel_free(cold->device, workload_compile(cold->work, cold->device, cold->wgsl)));
}

static void peer_compile(void *context, __attribute__((unused)) unsigned rounds) {
    free(twin_compile(((compilation *)context)->work));
}

static void report_compiles(report *table, plait_device *device) {
    for (const workload *work = kernel_workloads; work < kernel_workloads + KERNEL_COUNT; work++) {
        char name[64];
        snprintf(name, sizeof name, "cold compile of %s", work->name);
        if (!report_wants(table, name)) continue;
        compilation cold = {.work = work, .device = device};
        uint64_t before = stats_of(device).compiles;
        timing times =
            measure(&(contest){our_compile, peer_compile, prepare_cold_compile, &cold, .rounds = 1, .samples = 7});
        if (stats_of(device).compiles - before != cold.edition)
            die("a cache spared us a cold compile of %s", work->name);
        report_times(table, name, times, 1.2);
        free(cold.wgsl);
    }
}

static void report_allocations(report *table, plait_device *device) {
    static const char name[] = "host allocations for a held kernel's dispatch";
    enum { ROUNDS = 1000 };
    if (!report_wants(table, name)) return;
    pair both;
    if (pair_create(&both, &add_workload, device, table, name)) {
        uint64_t before = stats_of(device).host_allocations;
        job_run(&both.ours, ROUNDS);
        report_count(table, name, (double)(stats_of(device).host_allocations - before) / ROUNDS, 0);
    }
    pair_free(&both);
}

void report_cuda(report *table) {
    plait_device *device;
    const char *peer = twins_open("The cuda device", &device);
    if (peer) {
        report_begin(table, device, peer);
        report_kernels_against_twins(table, device, &kernels);
        for (size_t i = 0; i < COUNT_OF(corpora); i++) report_corpus(table, device, &corpora[i], report_against_twin);
        report_launches(table, device);
        for (size_t i = 0; i < COUNT_OF(trip_rows); i++) report_round_trip(table, device, &trip_rows[i]);
        report_compiles(table, device);
        report_allocations(table, device);
    }
    require(plait_device_close(device));
}
