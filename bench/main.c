// plait-bench: plait's speed as ratios to its peers, which run beside it.
#include <stdio.h>
#include <string.h>

#include "cpu_rows.h"
#include "cuda_rows.h"
#include "finding_rows.h"
#include "first_run_rows.h"
#include "graph_rows.h"
#include "growth_rows.h"
#include "matmul_fusion_rows.h"
#include "matmul_rows.h"
#include "runtime_rows.h"
#include "vulkan_rows.h"
#include "webgpu_rows.h"

static const char usage[] =
    "usage: plait-bench [FILTER]\n"
    "\n"
    "Times plait beside its peers, and prints a Markdown table for each device.\n"
    "FILTER keeps the rows whose name holds it: kernel, corpus, launch, compile, matmul, vulkan, cpu, OpenMP.\n"
    "The exit status is 1 if a result differs from the peer's; a missed target is only shown.\n";

int main(int argc, char **argv) {
    report table = {.filter = argc > 1 ? argv[1] : ""};
    if (argc > 2 || *table.filter == '-') {
        bool asked = strcmp(table.filter, "--help") == 0 || strcmp(table.filter, "-h") == 0;
        fputs(usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    empty_disk_cache();
    report_growth(&table); // first, since a child inherits the peak memory of the process that forks it
    report_cuda(&table);
    report_vulkan(&table);
    report_webgpu(&table);
    report_runtime(&table);
    report_cpu(&table);
    report_matmuls(&table);
    report_graphs(&table);
    report_first_runs(&table);
    report_findings(&table);
    report_matmul_fusion(&table);
    if (table.tables && !table.rows) {
        fprintf(stderr, "plait-bench: no row's name holds '%s'. Fix: leave the filter out to see them all.\n", argv[1]);
        return 2;
    }
    return table.wrong_results != 0;
}
