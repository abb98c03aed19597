// The rows for kernels and launches on the vulkan device. Its matmuls are in matmul_rows.c.
#ifndef PLAIT_BENCH_VULKAN_ROWS_H
#define PLAIT_BENCH_VULKAN_ROWS_H

#include "report.h"

// Says so instead, where the device or a peer is absent.
void report_vulkan(report *table);

#endif
