// The rows for the cpu device, against OpenMP, PoCL, lavapipe and its own single thread. All get as many threads.
#include "cpu_rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "corpus_rows.h"
#include "cpu_peers.h"

static const unsigned char product_wgsl[] = {
#include "embedded/product.wgsl.inc"
};

enum { SIDE = 4096, PIXELS = 1024, MATRIX = 512, ROUNDS = 3, SAMPLES = 11, NAME_CAPACITY = 96 };

enum { AREA = SIDE * SIDE, IMAGE = PIXELS * PIXELS, CELLS = MATRIX * MATRIX };

// In the order of kernel_workloads.
static const struct size {
    uint32_t n, groups[2], input_words, output_words;
    bool scales; // it is bound by arithmetic, so more cores should divide its time
    double openmp_target;
} sizes[KERNEL_COUNT] = {
    {SIDE, {SIDE / 256, SIDE}, AREA, AREA, false, 1.1},
    {SIDE, {SIDE / 32, SIDE / 8}, AREA, AREA, false, 1.1},
    {SIDE, {SIDE, 1}, AREA, SIDE, false, 1.2},
    {SIDE, {SIDE, 1}, AREA, 256, false, 1.2},
    {SIDE, {SIDE / 256, 1}, SIDE * 4, SIDE * 4, true, 1.2},
    {PIXELS, {PIXELS / 32, PIXELS / 8}, 0, IMAGE, true, 1.2},
    {MATRIX, {MATRIX / 64, MATRIX / 64}, CELLS, CELLS, false, 1.2},
};

static const struct match {
    const cpu_peer *peer;
    double each, mean; // targets; OpenMP's are in `sizes`
} matches[] = {{&openmp_peer, 0, 1.2}, {&pocl_peer, INFINITY, 1 / 1.2}, {&lavapipe_peer, 1, 1 / 3.0}};

// Of the peers, only lavapipe takes WGSL.
static const corpus_rows corpora[] = {
    {"cpu against lavapipe, corpus, tuned", &tuned_corpus, CORPUS_FOR_CPU, .each = 1, .mean = 1 / 3.0},
    {"cpu against lavapipe, corpus, held out", &held_out_corpus, CORPUS_FOR_CPU, .each = 1, .mean = 1 / 3.0},
};

void set_count(const char *name, unsigned count) {
    char digits[16];
    snprintf(digits, sizeof digits, "%u", count);
    setenv(name, digits, 1);
}

static workload at_cpu_size(size_t kernel) {
    workload work = kernel_workloads[kernel];
    work.n = sizes[kernel].n;
    memcpy(work.groups, sizes[kernel].groups, sizeof sizes[kernel].groups);
    workload_resize(&work, sizes[kernel].input_words, sizes[kernel].output_words);
    return work;
}

static void run_ours(void *ready, unsigned rounds) {
    job_run(ready, rounds);
}

// OpenMP's threads spin for some milliseconds after their work, on the cores that ours need.
static void let_peer_settle(__attribute__((unused)) void *context) {
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
}

static const char *row_name(char *out_name, const char *peer, const char *work) {
    snprintf(out_name, NAME_CAPACITY, "cpu against %s: %s", peer, work);
    return out_name;
}

// Gives the ratio, or 0 if the results differ.
static double report_against(const cpu_peer *peer, report *table, plait_device *device, const workload *work,
                             const char *name, double target) {
    const peer_buffers *buffers = peer->create(work);
    job ours;
    job_create(&ours, work, device, buffers);
    job_run(&ours, 1);
    peer->run(NULL, 1);
    uint64_t differing = job_compare(&ours, buffers);
    bool is_excused = differing && peer->gets_wrong && strcmp(peer->gets_wrong, work->name) == 0;
    char noted[2 * NAME_CAPACITY];
    snprintf(noted, sizeof noted, "%s%s", name, is_excused ? " (the peer's result is wrong)" : "");
    timing times = {0, 1};
    if (differing && !is_excused) {
        report_wrong(table, name, differing);
    } else {
        times = measure(&(contest){run_ours, peer->run, let_peer_settle, &ours, ROUNDS, .samples = SAMPLES});
        report_times(table, noted, times, target);
    }
    job_free(&ours);
    peer->free();
    return times.ours / times.peer;
}

static double report_corpus_row(report *table, plait_device *device, const workload *work, const char *name,
                                double target) {
    return report_against(&lavapipe_peer, table, device, work, name, target);
}

// Gives the ratio, or 0 for a row that is not wanted or whose results differ.
static double report_kernel(report *table, plait_device *device, const struct match *against, size_t kernel) {
    workload work = at_cpu_size(kernel);
    char name[NAME_CAPACITY];
    if (!report_wants(table, row_name(name, against->peer->name, work.name))) return 0;
    return report_against(against->peer, table, device, &work, name,
                          against->each ? against->each : sizes[kernel].openmp_target);
}

static void report_match(report *table, plait_device *device, const struct match *against, unsigned threads) {
    const cpu_peer *peer = against->peer;
    char name[NAME_CAPACITY];
    bool wanted = false;
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        wanted |= report_wants(table, row_name(name, peer->name, kernel_workloads[i].name));
    size_t corpus_count = peer == &lavapipe_peer ? COUNT_OF(corpora) : 0;
    for (size_t i = 0; i < corpus_count; i++) wanted |= corpus_is_wanted(table, &corpora[i]);
    const char *reason = NULL, *description = wanted ? peer->open(threads, &reason) : NULL;
    if (wanted && !description) report_absent(peer->name, reason);
    if (!description) return;
    report_begin(table, device, description);
    double product = 1;
    for (size_t i = 0; i < KERNEL_COUNT; i++) product *= report_kernel(table, device, against, i);
    if (product > 0)
        report_ratio(table, row_name(name, peer->name, "geometric mean"), pow(product, 1.0 / KERNEL_COUNT),
                     against->mean);
    for (size_t i = 0; i < corpus_count; i++) report_corpus(table, device, &corpora[i], report_corpus_row);
    if (peer->close) peer->close();
}

static void ignore_write(__attribute__((unused)) void *context, __attribute__((unused)) unsigned buffer,
                         __attribute__((unused)) size_t offset, __attribute__((unused)) const void *data,
                         __attribute__((unused)) size_t size) {}

static void stay_idle(__attribute__((unused)) void *context, __attribute__((unused)) unsigned rounds) {}

static void run_and_wait(void *ready, unsigned rounds) {
    while (rounds--) job_run(ready, 1);
}

// The device is opened anew, since its count of threads is fixed then.
static double time_alone(const workload *work, unsigned threads, contender *run, unsigned rounds) {
    plait_device *device;
    set_count("PLAIT_THREADS", threads);
    require(plait_device_open("cpu", &device));
    job ours;
    job_create(&ours, work, device, &(peer_buffers){.write = ignore_write});
    double seconds = measure(&(contest){run, stay_idle, .context = &ours, rounds, 3 * SAMPLES}).ours;
    job_free(&ours);
    require(plait_device_close(device));
    return seconds;
}

static void report_scaling(report *table, const workload *work, const char *label, unsigned threads) {
    char name[NAME_CAPACITY];
    if (!report_wants(table, row_name(name, "linear scaling", label))) return;
    double single = time_alone(work, 1, run_ours, 1);
    report_times(table, name, (timing){time_alone(work, threads, run_ours, threads), single / threads}, 1 / 0.8);
}

static void report_own(report *table, unsigned threads) {
    static const char launch[] = "cpu launch of 64 elements and wait, against a microsecond";
    workload tiny = add_workload;
    tiny.name = "product", tiny.wgsl = (const char *)product_wgsl, tiny.groups[0] = 1;
    workload_resize(&tiny, 64, 64);
    if (report_wants(table, launch))
        report_times(table, launch, (timing){time_alone(&tiny, threads, run_and_wait, 10000), 1e-6}, 1);
    for (size_t i = 0; i < KERNEL_COUNT; i++) {
        workload work = at_cpu_size(i);
        if (!sizes[i].scales) continue;
        report_scaling(table, &work, work.name, threads);
        if (strcmp(work.name, "nbody") != 0) continue;
        // With 16 workgroups, one thread that is late on 16 cores doubles the time.
        work.n *= 4, work.groups[0] *= 4;
        workload_resize(&work, 4 * (size_t)work.n, 4 * (size_t)work.n);
        report_scaling(table, &work, "nbody, 64 workgroups", threads);
    }
}

void report_cpu(report *table) {
    plait_device *device = NULL;
    const plait_device_info *info;
    if (plait_device_open("cpu", &device) == PLAIT_ERROR_NO_DEVICE) {
        report_absent("The cpu device", plait_last_error());
        return;
    }
    if (!device) die("%s", plait_last_error());
    require(plait_device_get_info(device, &info));
    const char *count = strstr(info->description, " thread");
    while (count[-1] != ' ') count--;
    unsigned threads = (unsigned)strtoul(count, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(matches); i++) report_match(table, device, &matches[i], threads);
    report_begin(table, device, "one thread's time divided by the count of threads");
    require(plait_device_close(device));
    report_own(table, threads);
}
