// The rows for the cpu device, against OpenMP, PoCL, lavapipe and its own single thread.
#ifndef PLAIT_BENCH_CPU_ROWS_H
#define PLAIT_BENCH_CPU_ROWS_H

#include "report.h"

// Says so instead, where the device or a peer is absent.
void report_cpu(report *table);

#endif
