// The rows for the cuda device, against hand-written CUDA.
#ifndef PLAIT_BENCH_CUDA_ROWS_H
#define PLAIT_BENCH_CUDA_ROWS_H

#include "report.h"

// Says so instead, where the device or the peer is absent.
void report_cuda(report *table);

#endif
