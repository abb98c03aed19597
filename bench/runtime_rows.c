// The rows that every device has: the ways to run a job from host memory, against each other and against budgets.
#include "runtime_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum { MOST_JOBS = 100, SMALL = 1 << 10, LARGE = 1 << 20 };

// Negations, each of its own part of the input.
typedef struct job_set {
    plait_device *device;
    size_t count, words;
    float *input, *output;
    plait_binding bindings[MOST_JOBS][2];
    plait_dispatch_desc jobs[MOST_JOBS];
} job_set;

static void blocking_calls(void *context, unsigned rounds) {
    const job_set *set = context;
    for (size_t i = 0; i < rounds * set->count; i++) require(plait_run(set->device, &set->jobs[i % set->count]));
}

static void batches(void *context, unsigned rounds) {
    const job_set *set = context;
    plait_batch_desc batch = {.jobs = set->jobs, .job_count = set->count};
    for (unsigned i = 0; i < rounds; i++) require(plait_run_batch(set->device, &batch));
}

static void tickets(void *context, unsigned rounds) {
    const job_set *set = context;
    for (unsigned i = 0; i < rounds; i++) {
        plait_ticket ticket;
        require(plait_run_async(set->device, set->jobs, &ticket));
        require(plait_ticket_wait(set->device, ticket, PLAIT_FOREVER));
        require(plait_ticket_free(set->device, ticket));
    }
}

// Of a source that no cache has.
static void cold_calls(void *context, unsigned rounds) {
    static unsigned edition;
    const job_set *set = context;
    for (unsigned i = 0; i < rounds; i++) {
        char *wgsl;
        if (asprintf(&wgsl, "%s// cold %u\n", negate_workload.wgsl, ++edition) < 0) die("the host has no memory left");
        empty_disk_cache();
        plait_kernel_desc source = {.wgsl = wgsl};
        require(plait_run(set->device,
                          &(plait_dispatch_desc){.source = &source, .bindings = *set->bindings, .binding_count = 2}));
        free(wgsl);
    }
}

static void nothing(__attribute__((unused)) void *context, __attribute__((unused)) unsigned rounds) {}

typedef struct row {
    const char *name;
    size_t count, words;
    contender *ours, *peer;
    unsigned rounds, samples;
    double budget; // in seconds, in place of a peer
} row;

static const row rows[] = {
    {"host jobs: a batch of 100 of 1,024 words, against 100 blocking calls", MOST_JOBS, SMALL, batches, blocking_calls,
     1, 31, 0},
    {"host jobs: the blocking call, against a ticket and its wait", 1, SMALL, blocking_calls, tickets, 20, 31, 0},
    {"host jobs: warm, against cold", 1, SMALL, blocking_calls, cold_calls, 1, 5, 0},
    {"host jobs: 1,024 words, against a budget", 1, SMALL, blocking_calls, nothing, 1, 31, 0.2},
    {"host jobs: 2^20 words, against a budget", 1, LARGE, blocking_calls, nothing, 1, 5, 1.5},
    {"host jobs: a batch of 3, against a budget", 3, SMALL, batches, nothing, 1, 31, 0.3},
};

// The host's devices have no submission for a batch to save, so there it has no target.
static double target_of(const row *wanted, const char *backend) {
    if (wanted->count < MOST_JOBS) return 1;
    return strcmp(backend, "cuda") == 0 ? 1 / 2.0 : strcmp(backend, "webgpu") == 0 ? 1 / 3.0 : 0;
}

static uint64_t count_wrong(job_set *set, contender *side) {
    size_t total = set->count * set->words;
    uint64_t wrong = 0;
    memset(set->output, 0xFF, total * sizeof(float));
    side(set, 1);
    for (size_t i = 0; side != nothing && i < total; i++) wrong += set->output[i] != -set->input[i];
    return wrong;
}

static void report_row(report *table, plait_device *device, plait_kernel kernel, const row *wanted, double target) {
    size_t total = wanted->count * wanted->words, size = wanted->words * sizeof(float);
    job_set *set = allocate_or_die(sizeof *set);
    *set = (job_set){device, wanted->count, wanted->words, .input = allocate_or_die(2 * total * sizeof(float))};
    set->output = set->input + total;
    fill_random(set->input, total);
    for (size_t i = 0; i < set->count; i++) {
        set->bindings[i][0] = (plait_binding){.input = set->input + i * set->words, .size = size};
        set->bindings[i][1] = (plait_binding){.output = set->output + i * set->words, .size = size};
        set->jobs[i] = (plait_dispatch_desc){.kernel = kernel, .bindings = set->bindings[i], .binding_count = 2};
    }
    uint64_t wrong = count_wrong(set, wanted->ours) + count_wrong(set, wanted->peer);
    if (wrong) {
        report_wrong(table, wanted->name, wrong);
    } else {
        timing times = measure(&(contest){wanted->ours, wanted->peer, .context = set, .rounds = wanted->rounds,
                                          .samples = wanted->samples});
        if (wanted->budget > 0) times.peer = wanted->budget;
        report_times(table, wanted->name, times, target);
    }
    free(set->input);
    free(set);
}

static void report_device(report *table, const plait_device_info *info) {
    plait_device *device;
    require(plait_device_open(info->name, &device));
    plait_kernel kernel = workload_compile(&negate_workload, device, negate_workload.wgsl);
    report_begin(table, device, "plait's own other calls, and budgets");
    for (const row *wanted = rows; wanted < rows + COUNT_OF(rows); wanted++) {
        double target = target_of(wanted, info->backend);
        if (target > 0 && report_wants(table, wanted->name)) report_row(table, device, kernel, wanted, target);
    }
    require(plait_device_close(device));
}

void report_runtime(report *table) {
    bool wanted = false;
    for (size_t i = 0; i < COUNT_OF(rows); i++) wanted |= report_wants(table, rows[i].name);
    if (!wanted) return;
    const plait_device_list *list;
    require(plait_device_list_create(&list));
    for (size_t i = 0; i < list->device_count; i++)
        if (strcmp(list->devices[i]->name, list->devices[i]->backend) == 0) report_device(table, list->devices[i]);
    plait_device_list_free(list);
}
