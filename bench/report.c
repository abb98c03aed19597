// The Markdown table of results, printed a row at a time.
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct cell {
    char text[48];
} cell;

bool report_wants(const report *table, const char *name) {
    return strstr(name, table->filter) != NULL;
}

void report_begin(report *table, plait_device *device, const char *peer) {
    const plait_device_info *info;
    require(plait_device_get_info(device, &info));
    printf("%s## %s: %s\n\nplait %s; %s. The peer is %s. Times are medians by the wall clock.\n\n",
           table->tables++ ? "\n" : "", info->name, info->description, plait_version(), info->version, peer);
    printf("| work | plait | peer | ratio | target | met |\n| --- | ---: | ---: | ---: | ---: | --- |\n");
}

void report_absent(const char *what, const char *reason) {
    printf("%s is absent, so its rows are left out: %s\n", what, reason);
}

static cell number(double value, int decimals, const char *unit) {
    cell out;
    snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, unit);
    return out;
}

static cell duration(double seconds) {
    if (seconds >= 5e-3) return number(seconds * 1e3, 2, " ms");
    return number(seconds * 1e6, seconds < 1e-4 ? 2 : 0, " µs");
}

static void print_row(report *table, const char *name, cell ours, cell peer, cell ratio, cell target, bool met) {
    printf("| %s | %s | %s | %s | %s | %s |\n", name, ours.text, peer.text, ratio.text, target.text,
           met ? "yes" : "no");
    fflush(stdout);
    table->rows++;
}

static const cell blank;

void report_times(report *table, const char *name, timing times, double target) {
    double ratio = times.ours / times.peer;
    print_row(table, name, duration(times.ours), duration(times.peer), number(ratio, 3, ""),
              isinf(target) ? blank : number(target, 2, ""), ratio <= target);
}

void report_ratio(report *table, const char *name, double ratio, double target) {
    print_row(table, name, blank, blank, number(ratio, 3, ""), number(target, 2, ""), ratio <= target);
}

void report_count(report *table, const char *name, double count, double target) {
    print_row(table, name, number(count, count == 0 ? 0 : 3, ""), blank, blank, number(target, 0, ""), count <= target);
}

void report_wrong(report *table, const char *name, uint64_t differing) {
    print_row(table, name, number((double)differing, 0, " values differ"), blank, blank, blank, false);
    table->wrong_results++;
}
