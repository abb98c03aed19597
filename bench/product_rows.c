// plait's own f32 product: on cpu beside OpenBLAS's, which plait calls, and on webgpu beside its own on cuda.
#include "product_rows.h"

#include <math.h>
#include <stdlib.h>

typedef struct product_row {
    const char *name;
    uint64_t size;
    bool transposes_b;
} product_row;

typedef struct product_table {
    const char *devices[2], *implementations[2]; // ours, then the peer's
    const char *peer;
    double target;
    product_row rows[3];
} product_table;

static const product_table tables[] = {
    {{"cpu", "cpu"},
     {"packed", "openblas"},
     "OpenBLAS",
     1.25,
     {{"cpu gemm 1024", 1024, false}, {"cpu gemm 1024, b transposed", 1024, true}, {"cpu gemm 1001", 1001, false}}},
    {{"webgpu", "cuda"},
     {NULL, NULL},
     "plait on cuda",
     2,
     {{"webgpu gemm 4096", 4096, false},
      {"webgpu gemm 4096, b transposed", 4096, true},
      {"webgpu gemm 4001", 4001, false}}},
};

typedef struct side {
    plait_device *device;
    plait_tensor tensors[3];
    plait_gemm_desc desc;
} side;

static void prepare(side *work, const product_row *row, const char *implementation) {
    plait_tensor *tensors = work->tensors;
    plait_buffer_desc square = {.type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){row->size, row->size}};
    for (size_t i = 0; i < COUNT_OF(work->tensors); i++) {
        require(plait_tensor_create(work->device, &square, &tensors[i]));
        require(plait_random(work->device, &(plait_random_desc){&tensors[i], .seed = i}));
    }
    work->desc = (plait_gemm_desc){&tensors[0], &tensors[1], &tensors[2], .transpose_b = row->transposes_b,
                                   .implementation = implementation};
}

static void run_side(void *context, unsigned rounds) {
    const side *work = context;
    while (rounds--) require(plait_gemm(work->device, &work->desc));
    require(plait_wait(work->device, PLAIT_FOREVER));
}

static void run_second_side(void *sides, unsigned rounds) {
    run_side((side *)sides + 1, rounds);
}

static uint64_t count_differing(const side *sides) {
    uint64_t count = plait_tensor_count(sides->desc.out), differing = 0;
    float *results = allocate_or_die(2 * count * sizeof *results);
    for (size_t i = 0; i < 2; i++)
        require(plait_buffer_read(sides[i].device, sides[i].desc.out->buffer, 0, results + i * count,
                                  count * sizeof *results));
    for (uint64_t i = 0; i < count; i++) differing += !(fabsf(results[i] - results[count + i]) <= 1e-4F * results[i]);
    free(results);
    return differing;
}

// Gives why the row is absent, or NULL.
static const char *report_row(report *table, const product_table *plan, const product_row *row, side *sides) {
    bool is_first = !sides->device;
    for (size_t i = 2; i--;) {
        if (is_first && plait_device_open(plan->devices[i], &sides[i].device) != PLAIT_OK) return plait_last_error();
        if (is_in_software(sides[i].device)) return "its driver is in software.";
        prepare(&sides[i], row, plan->implementations[i]);
        if (plait_gemm(sides[i].device, &sides[i].desc) == PLAIT_ERROR_UNSUPPORTED) return plait_last_error();
    }
    if (is_first) report_begin(table, sides->device, plan->peer);
    timing times = measure(&(contest){run_side, run_second_side, .context = sides, .rounds = 5, .samples = 9});
    uint64_t differing = count_differing(sides);
    if (differing) report_wrong(table, row->name, differing);
    if (!differing) report_times(table, row->name, times, plan->target);
    for (size_t i = 0; i < 6; i++) require(plait_buffer_free(sides[i / 3].device, sides[i / 3].tensors[i % 3].buffer));
    return NULL;
}

void report_products(report *table) {
    for (const product_table *plan = tables; plan < tables + COUNT_OF(tables); plan++) {
        side sides[2] = {0};
        for (const product_row *row = plan->rows; row < plan->rows + COUNT_OF(plan->rows); row++) {
            const char *lack = report_wants(table, row->name) ? report_row(table, plan, row, sides) : NULL;
            if (!lack) continue;
            report_absent(row->name, lack);
            break;
        }
        for (size_t i = 0; i < 2; i++) require(plait_device_close(sides[i].device));
    }
}
