// The rows for one set of the corpus on any device: one for each kernel, their geometric mean and the worst.
#ifndef PLAIT_BENCH_CORPUS_ROWS_H
#define PLAIT_BENCH_CORPUS_ROWS_H

#include "corpus/corpus.h"
#include "report.h"

typedef struct corpus_rows {
    const char *label; // a row is named "LABEL: KERNEL"
    const corpus_set *set;
    corpus_size size;
    bool fast_math;    // only the math-heavy kernels, with fast math on both sides
    double each, mean; // targets
} corpus_rows;

// Prints one row. Gives its ratio, or 0 if the results differ.
typedef double workload_row(report *table, plait_device *device, const workload *work, const char *name, double target);

bool corpus_is_wanted(const report *table, const corpus_rows *rows);
void report_corpus(report *table, plait_device *device, const corpus_rows *rows, workload_row *report_row);

#endif
