// The rows for matrix products on cpu and on webgpu.
#ifndef PLAIT_BENCH_PRODUCT_ROWS_H
#define PLAIT_BENCH_PRODUCT_ROWS_H

#include "report.h"

// Or says why they are absent.
void report_products(report *table);

#endif
