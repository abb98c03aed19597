// Rows that time a kernel on any device beside its CUDA twin.
#include "twin_rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_CAPACITY = 64 };

const char *twins_open(const char *what, plait_device **out_cuda) {
    setenv("CUDA_CACHE_DISABLE", "1", 1); // the driver's, which NVRTC shares
    *out_cuda = NULL;
    plait_status status = plait_device_open("cuda", out_cuda);
    if (status == PLAIT_ERROR_NO_DEVICE) {
        report_absent(what, plait_last_error());
        return NULL;
    }
    require(status);
    require(plait_kernel_free(*out_cuda, workload_compile(&add_workload, *out_cuda, add_workload.wgsl))); // loads NVRTC
    const char *peer = cuda_peer_open();
    if (!peer)
        report_absent("The CUDA peer", "NVRTC is neither libnvrtc.so.13 nor libnvrtc.so.12. Fix: unset PLAIT_NVRTC.");
    return peer;
}

bool pair_create(pair *both, const workload *work, plait_device *device, report *table, const char *name) {
    twin_create(&both->peer, work);
    job_create(&both->ours, work, device, &both->peer.buffers);
    job_run(&both->ours, 1);
    twin_run(&both->peer, 1, false);
    uint64_t differing = job_compare(&both->ours, &both->peer.buffers);
    if (differing) report_wrong(table, name, differing);
    return !differing;
}

void pair_free(pair *both) {
    job_free(&both->ours);
    twin_free(&both->peer);
}

void ours_queued(void *both, unsigned rounds) {
    job_run(&((pair *)both)->ours, rounds);
}

void twin_queued(void *both, unsigned rounds) {
    twin_run(&((pair *)both)->peer, rounds, false);
}

double report_against_twin(report *table, plait_device *device, const workload *work, const char *name, double target) {
    const plait_device_info *info;
    require(plait_device_get_info(device, &info));
    pair both;
    timing times = {0, 1};
    if (pair_create(&both, work, device, table, name)) {
        times = measure(&(contest){ours_queued, twin_queued, .context = &both, .rounds = 4, .samples = 21,
                                   .switches_contexts = !(info->features & PLAIT_FEATURE_CUDA)});
        report_times(table, name, times, target);
    }
    pair_free(&both);
    return times.ours / times.peer;
}

static const char *row_name(char *out_name, const kernel_rows *rows, const workload *work) {
    snprintf(out_name, NAME_CAPACITY, "%s %s", rows->label, work->name);
    return out_name;
}

bool kernels_are_wanted(const report *table, const kernel_rows *rows) {
    char name[NAME_CAPACITY];
    for (const workload *work = kernel_workloads; work < kernel_workloads + KERNEL_COUNT; work++)
        if (report_wants(table, row_name(name, rows, work))) return true;
    return false;
}

void report_kernels_against_twins(report *table, plait_device *device, const kernel_rows *rows) {
    char name[NAME_CAPACITY];
    double product = 1, worst = 0;
    for (const workload *work = kernel_workloads; work < kernel_workloads + KERNEL_COUNT; work++) {
        bool is_wanted = report_wants(table, row_name(name, rows, work));
        double ratio = is_wanted ? report_against_twin(table, device, work, name, rows->each) : 0;
        product *= ratio;
        worst = fmax(worst, ratio);
    }
    if (!(product > 0)) return;
    snprintf(name, sizeof name, "%ss, geometric mean", rows->label);
    report_ratio(table, name, pow(product, 1.0 / KERNEL_COUNT), rows->mean);
    snprintf(name, sizeof name, "%ss, the worst", rows->label);
    report_ratio(table, name, worst, rows->each);
}
