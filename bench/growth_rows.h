// The rows for how the front end, the passes and the emitters grow with the source.
#ifndef PLAIT_BENCH_GROWTH_ROWS_H
#define PLAIT_BENCH_GROWTH_ROWS_H

#include "report.h"

void report_growth(report *table);

#endif
