// Rows that time a kernel on any device beside its CUDA twin.
#ifndef PLAIT_BENCH_TWIN_ROWS_H
#define PLAIT_BENCH_TWIN_ROWS_H

#include "cuda_peer.h"
#include "report.h"

// One workload, ready on both sides.
typedef struct pair {
    job ours;
    twin peer;
} pair;

// Opens plait's cuda device, which loads the driver and NVRTC, and then the peer. Gives the peer's description, or
// NULL after saying that `what` is absent. The device is the caller's to close in either case.
const char *twins_open(const char *what, plait_device **out_cuda);

// Runs each side once, and gives false, with a row that says so, if their results differ.
bool pair_create(pair *both, const workload *work, plait_device *device, report *table, const char *name);
void pair_free(pair *both);

// Contenders on a pair, which wait after the last round.
contender ours_queued, twin_queued;

// A workload_row of corpus_rows.h.
double report_against_twin(report *table, plait_device *device, const workload *work, const char *name, double target);

// The seven kernels, as rows named "LABEL NAME", and their geometric mean.
typedef struct kernel_rows {
    const char *label;
    double each, mean; // targets
} kernel_rows;

bool kernels_are_wanted(const report *table, const kernel_rows *rows);
void report_kernels_against_twins(report *table, plait_device *device, const kernel_rows *rows);

#endif
