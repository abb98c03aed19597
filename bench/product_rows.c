// plait's own f32 product on cpu beside OpenBLAS's, which plait calls on the same memory.
#include "product_rows.h"

#include <math.h>
#include <stdlib.h>

typedef struct product {
    plait_device *device;
    plait_tensor a, b, ours, theirs;
    bool transposes_b;
} product;

static plait_status multiply(product *work, const char *implementation, plait_tensor *out) {
    return plait_gemm(work->device, &(plait_gemm_desc){&work->a, &work->b, out, .transpose_b = work->transposes_b,
                                                       .implementation = implementation});
}

static void repeat(product *work, const char *implementation, plait_tensor *out, unsigned rounds) {
    while (rounds--) require(multiply(work, implementation, out));
    require(plait_wait(work->device, PLAIT_FOREVER));
}

static void run_ours(void *work, unsigned rounds) {
    repeat(work, "packed", &((product *)work)->ours, rounds);
}

static void run_theirs(void *work, unsigned rounds) {
    repeat(work, "openblas", &((product *)work)->theirs, rounds);
}

static uint64_t count_differing(const product *work) {
    uint64_t count = plait_tensor_count(&work->ours), differing = 0;
    float *ours = allocate_or_die(2 * count * sizeof *ours), *theirs = ours + count;
    require(plait_buffer_read(work->device, work->ours.buffer, 0, ours, count * sizeof *ours));
    require(plait_buffer_read(work->device, work->theirs.buffer, 0, theirs, count * sizeof *ours));
    for (uint64_t i = 0; i < count; i++) differing += !(fabsf(ours[i] - theirs[i]) <= 1e-4F * theirs[i]);
    free(ours);
    return differing;
}

// False if OpenBLAS is not installed.
static bool report_product(report *table, product work, uint64_t size, const char *name, bool is_first) {
    plait_tensor *tensors[] = {&work.a, &work.b, &work.ours, &work.theirs};
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        require(plait_tensor_create(
            work.device, &(plait_buffer_desc){.type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){size, size}},
            tensors[i]));
        require(plait_random(work.device, &(plait_random_desc){tensors[i], .seed = i}));
    }
    if (multiply(&work, "openblas", &work.theirs) == PLAIT_ERROR_UNSUPPORTED) return false;
    if (is_first) report_begin(table, work.device, "OpenBLAS");
    timing times = measure(&(contest){run_ours, run_theirs, .context = &work, .rounds = 10, .samples = 9});
    uint64_t differing = count_differing(&work);
    if (differing) report_wrong(table, name, differing);
    if (!differing) report_times(table, name, times, 1.25);
    for (size_t i = 0; i < COUNT_OF(tensors); i++) require(plait_buffer_free(work.device, tensors[i]->buffer));
    return true;
}

void report_cpu_products(report *table) {
    static const struct {
        const char *name;
        uint64_t size;
        bool transposes_b;
    } rows[] = {
        {"cpu gemm 1024", 1024, false}, {"cpu gemm 1024, b transposed", 1024, true}, {"cpu gemm 1001", 1001, false}};
    plait_device *device = NULL;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (!report_wants(table, rows[i].name)) continue;
        bool is_first = !device;
        if (is_first) require(plait_device_open("cpu", &device));
        if (report_product(table, (product){device, .transposes_b = rows[i].transposes_b}, rows[i].size, rows[i].name,
                           is_first))
            continue;
        report_absent("OpenBLAS", "libopenblas.so.0 did not load. Fix: install libopenblas0-pthread.");
        break;
    }
    require(plait_device_close(device));
}
