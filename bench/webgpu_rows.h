// The rows for the webgpu device, against plain wgpu-native.
#ifndef PLAIT_BENCH_WEBGPU_ROWS_H
#define PLAIT_BENCH_WEBGPU_ROWS_H

#include "report.h"

// Says so instead, where the device is absent.
void report_webgpu(report *table);

#endif
