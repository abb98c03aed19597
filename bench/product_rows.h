// The rows for matrix products on cpu.
#ifndef PLAIT_BENCH_PRODUCT_ROWS_H
#define PLAIT_BENCH_PRODUCT_ROWS_H

#include "report.h"

// Or says why they are absent.
void report_cpu_products(report *table);

#endif
