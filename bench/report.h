// The Markdown table of results, printed a row at a time.
#ifndef PLAIT_BENCH_REPORT_H
#define PLAIT_BENCH_REPORT_H

#include "measure.h"

typedef struct report {
    const char *filter; // rows whose name holds it are wanted
    unsigned tables, rows, wrong_results;
} report;

bool report_wants(const report *table, const char *name);

// Starts the table of one device. `peer` says what it is measured against.
void report_begin(report *table, plait_device *device, const char *peer);
void report_absent(const char *what, const char *reason);

// A target is the most that the ratio, or the count, may be.
void report_times(report *table, const char *name, timing times, double target);
void report_ratio(report *table, const char *name, double ratio, double target);
void report_count(report *table, const char *name, double count, double target);

// In place of times, which mean nothing if the results differ.
void report_wrong(report *table, const char *name, uint64_t differing);

#endif
