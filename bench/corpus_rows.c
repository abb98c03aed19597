// The rows for one set of the corpus on any device: one for each kernel, their geometric mean and the worst.
#include "corpus_rows.h"

#include <math.h>
#include <stdio.h>

enum { NAME_CAPACITY = 96 };

static const char *row_name(char *out_name, const corpus_rows *rows, const char *kernel) {
    snprintf(out_name, NAME_CAPACITY, "%s: %s", rows->label, kernel);
    return out_name;
}

static bool has_row(const corpus_rows *rows, const corpus_kernel *kernel) {
    return !rows->fast_math || kernel->is_math_heavy;
}

bool corpus_is_wanted(const report *table, const corpus_rows *rows) {
    char name[NAME_CAPACITY];
    for (const corpus_kernel *kernel = rows->set->kernels; kernel < rows->set->kernels + rows->set->count; kernel++)
        if (has_row(rows, kernel) && report_wants(table, row_name(name, rows, kernel->name))) return true;
    return false;
}

// The two sides may approximate in different ways.
static void use_fast_math(workload *work) {
    work->fast_math = true;
    for (unsigned i = 0; i < work->buffer_count; i++) {
        work->buffers[i].tolerance *= 10;
        work->buffers[i].share_differing *= 2;
    }
}

void report_corpus(report *table, plait_device *device, const corpus_rows *rows, workload_row *report_row) {
    char name[NAME_CAPACITY];
    double product = 1, worst = 0;
    unsigned count = 0;
    for (const corpus_kernel *kernel = rows->set->kernels; kernel < rows->set->kernels + rows->set->count; kernel++) {
        if (!has_row(rows, kernel)) continue;
        count++;
        if (!report_wants(table, row_name(name, rows, kernel->name))) {
            product = 0;
            continue;
        }
        workload work = corpus_workload(kernel, rows->size);
        if (rows->fast_math) use_fast_math(&work);
        double ratio = report_row(table, device, &work, name, rows->each);
        product *= ratio;
        worst = fmax(worst, ratio);
        corpus_workload_free(&work);
    }
    if (!(product > 0)) return;
    report_ratio(table, row_name(name, rows, "geometric mean"), pow(product, 1.0 / count), rows->mean);
    if (isfinite(rows->each)) report_ratio(table, row_name(name, rows, "the worst"), worst, rows->each);
}
