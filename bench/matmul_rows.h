// The rows for matmuls on cpu, webgpu and vulkan.
#ifndef PLAIT_BENCH_MATMUL_ROWS_H
#define PLAIT_BENCH_MATMUL_ROWS_H

#include "report.h"

// Or says why they are absent.
void report_matmuls(report *table);

#endif
