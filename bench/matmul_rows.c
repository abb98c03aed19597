// The rows for plait's matmul on the devices whose peer is not PyTorch: cpu, webgpu and vulkan.
#include "matmul_rows.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "matmul_peers.h"

enum { MOST_ROWS = 16, NAME_CAPACITY = 128 };

typedef struct matmul_table {
    const char *device, *label; // the label starts each row's name
    const matmul_peer *peer;
    double target;
    matmul_case rows[MOST_ROWS];
} matmul_table;

#define CUBE(side, of) side, side, side, .type = of

// Shapes that no tuning has looked at. Each is long enough that the host's time for a call of cuBLASLt does not show.
// clang-format off
#define HELD_OUT(of) \
    {3000, 5000, 2000, .type = (of)}, \
    {2001, 3003, 5005, .type = (of), .transposes_a = true, .transposes_b = true}, \
    {32768, 1024, 768, .type = (of), .transposes_b = true}, \
    {40, 28672, 8192, .type = (of), .transposes_b = true}, \
    {384, 384, 65536, .type = (of), .transposes_a = true}
// clang-format on

static const matmul_table tables[] = {
    {"cpu",
     "cpu gemm",
     &openblas_peer,
     1.25,
     {{CUBE(1024, PLAIT_F32)}, {CUBE(1024, PLAIT_F32), .transposes_b = true}, {CUBE(1001, PLAIT_F32)}}},
    {"webgpu",
     "webgpu gemm",
     &plait_cuda_peer,
     2,
     {{CUBE(4096, PLAIT_F32)}, {CUBE(4096, PLAIT_F32), .transposes_b = true}, {CUBE(4001, PLAIT_F32)}}},
    {"vulkan",
     "vulkan matmul against gemm.comp",
     &gemm_comp_peer,
     0.9,
     {{CUBE(4096, PLAIT_F16)}, {CUBE(4096, PLAIT_F16), PLAIT_F32, .transposes_b = true}}},
    {"vulkan",
     "vulkan matmul against cuBLAS",
     &cublas_peer,
     1.25,
     {{CUBE(4096, PLAIT_F32)},
      {CUBE(4096, PLAIT_F32), .transposes_b = true},
      {CUBE(4096, PLAIT_F32), .transposes_a = true},
      {CUBE(4001, PLAIT_F32)}}},
    {"vulkan",
     "vulkan matmul against cuBLAS",
     &cublas_peer,
     INFINITY,
     {{CUBE(4096, PLAIT_F16)},
      {CUBE(4096, PLAIT_F16), .transposes_b = true},
      {CUBE(4096, PLAIT_F16), .transposes_a = true},
      {CUBE(4001, PLAIT_F16)},
      {CUBE(4096, PLAIT_BF16)}}},
    {"vulkan", "vulkan matmul, held out", &cublas_peer, INFINITY, {HELD_OUT(PLAIT_F32), HELD_OUT(PLAIT_F16)}},
};

static const char *row_name(char *out_name, const matmul_table *plan, const matmul_case *row) {
    snprintf(out_name, NAME_CAPACITY, "%s: %s %u×%u×%u%s%s%s%s", plan->label, plait_scalar_name(row->type),
             (unsigned)row->m, (unsigned)row->n, (unsigned)row->k, row->transposes_a ? ", a transposed" : "",
             row->transposes_b ? ", b transposed" : "", row->out_type ? ", into " : "",
             row->out_type ? plait_scalar_name(row->out_type) : "");
    return out_name;
}

// The operands are positive, so each result has a relative bound: two roundings of its type, or the order of its sum.
static uint64_t count_differing(const matmul_job *ready, const matmul_peer *peer) {
    float bound = ready->out.type == PLAIT_BF16 ? 0x1p-7F : ready->out.type == PLAIT_F16 ? 0x1p-9F : 1e-4F;
    float *ours = matmul_job_read(ready), *theirs = peer->read();
    uint64_t count = plait_tensor_count(&ready->out), differing = 0;
    for (uint64_t i = 0; i < count; i++) differing += !(fabsf(ours[i] - theirs[i]) < bound * theirs[i]);
    free(ours);
    free(theirs);
    return differing;
}

static void report_row(report *table, plait_device *device, const matmul_table *plan, const matmul_case *row) {
    char name[NAME_CAPACITY];
    if (!report_wants(table, row_name(name, plan, row))) return;
    matmul_job ours;
    matmul_job_create(&ours, device, row);
    plan->peer->create(row, &ours);
    timing times = measure(&(contest){matmul_job_run, plan->peer->run, .context = &ours, .rounds = 5, .samples = 9,
                                      .switches_contexts = plan->peer != &openblas_peer});
    uint64_t differing = count_differing(&ours, plan->peer);
    if (differing) report_wrong(table, name, differing);
    if (!differing) report_times(table, name, times, plan->target);
    plan->peer->free();
    matmul_job_free(&ours);
}

static bool is_wanted(const report *table, const matmul_table *plan) {
    char name[NAME_CAPACITY];
    for (const matmul_case *row = plan->rows; row < plan->rows + MOST_ROWS && row->m; row++)
        if (report_wants(table, row_name(name, plan, row))) return true;
    return false;
}

// Gives why the rows are absent, or NULL.
static const char *report_table(report *table, plait_device *device, const matmul_table *plan) {
    const char *lack = is_in_software(device) ? "its driver is in software." : plan->peer->open(device);
    if (lack) return lack;
    report_begin(table, device, plan->peer->description);
    for (const matmul_case *row = plan->rows; row < plan->rows + MOST_ROWS && row->m; row++)
        report_row(table, device, plan, row);
    if (plan->peer->close) plan->peer->close();
    return NULL;
}

void report_matmuls(report *table) {
    plait_device *devices[COUNT_OF(tables)] = {0}; // closed last, so that tables of one device share its kernels
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!is_wanted(table, &tables[i])) continue;
        bool is_open = plait_device_open(tables[i].device, &devices[i]) == PLAIT_OK;
        const char *lack = is_open ? report_table(table, devices[i], &tables[i]) : plait_last_error();
        if (lack) report_absent(tables[i].label, lack);
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++) require(plait_device_close(devices[i]));
}
