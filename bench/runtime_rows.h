// The rows that every device has: the ways to run a job from host memory, against each other and against budgets.
#ifndef PLAIT_BENCH_RUNTIME_ROWS_H
#define PLAIT_BENCH_RUNTIME_ROWS_H

#include "report.h"

void report_runtime(report *table);

#endif
