// Products with steps folded into them.
#ifndef PLAIT_BENCH_FOLD_ROWS_H
#define PLAIT_BENCH_FOLD_ROWS_H

#include "report.h"

void report_folds(report *table);

#endif
