// Timing plait and a peer side by side, and ending the program when either fails.
#include "measure.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double sample(const contest *rules, bool ours) {
    if (ours && rules->prepare) rules->prepare(rules->context);
    contender *side = ours ? rules->ours : rules->peer;
    if (rules->switches_contexts) side(rules->context, 1);
    double start = now();
    side(rules->context, rules->rounds);
    return (now() - start) / rules->rounds;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

timing measure(const contest *rules) {
    size_t count = rules->samples;
    double *ours = allocate_or_die(2 * count * sizeof *ours), *peer = ours + count;
    for (size_t i = 0; i < 1 + count / 8; i++) {
        sample(rules, true);
        sample(rules, false);
    }
    for (size_t i = 0; i < count; i++) {
        if (i % 2 == 0) ours[i] = sample(rules, true);
        peer[i] = sample(rules, false);
        if (i % 2 == 1) ours[i] = sample(rules, true);
    }
    timing result = {median(ours, count), median(peer, count)};
    free(ours);
    return result;
}

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("plait-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    exit(1);
}

void require(plait_status status) {
    if (status != PLAIT_OK) die("%s", plait_last_error());
}

void *allocate_or_die(size_t size) {
    void *block = malloc(size);
    if (!block) die("the host has no memory for %zu more bytes. Fix: free some memory.", size);
    return block;
}

static char cache_folder[PATH_MAX];

static void remove_cache_files(void) {
    DIR *listing = opendir(cache_folder);
    if (!listing) return;
    for (const struct dirent *file; (file = readdir(listing));) unlinkat(dirfd(listing), file->d_name, 0);
    closedir(listing);
}

static void remove_cache(void) {
    remove_cache_files();
    rmdir(cache_folder);
}

void empty_disk_cache(void) {
    if (*cache_folder) {
        remove_cache_files();
        return;
    }
    const char *parent = getenv("TMPDIR");
    snprintf(cache_folder, sizeof cache_folder, "%s/plait-bench-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(cache_folder)) die("cannot make '%s'. Fix: set TMPDIR to a folder that you may write.", cache_folder);
    atexit(remove_cache);
    setenv("PLAIT_CACHE_DIR", cache_folder, 1);
}

bool is_in_software(plait_device *device) {
    const plait_device_info *info;
    require(plait_device_get_info(device, &info));
    return !info->is_gpu && !(info->features & PLAIT_FEATURE_HOST);
}
