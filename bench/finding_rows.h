// The rows for what it costs the reference device to look for findings.
#ifndef PLAIT_BENCH_FINDING_ROWS_H
#define PLAIT_BENCH_FINDING_ROWS_H

#include "report.h"

void report_findings(report *table);

#endif
