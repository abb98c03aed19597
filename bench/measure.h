// Timing plait and a peer side by side, and ending the program when either fails.
#ifndef PLAIT_BENCH_MEASURE_H
#define PLAIT_BENCH_MEASURE_H

#include "plait/plait.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Does the work `rounds` times, and returns when it has ended.
typedef void contender(void *context, unsigned rounds);

typedef struct contest {
    contender *ours, *peer;
    void (*prepare)(void *context); // optional; before each of our samples, off the clock
    void *context;
    unsigned rounds;  // in one sample
    unsigned samples; // of each side
    // The sides have contexts of their own on one GPU. Each sample then follows a round off the clock, which pays for
    // the switch between them.
    bool switches_contexts;
} contest;

// Seconds for one round.
typedef struct timing {
    double ours, peer;
} timing;

// Medians by the wall clock, after a warm-up. The sides take turns, and take turns at going first.
timing measure(const contest *rules);

__attribute__((format(printf, 1, 2))) _Noreturn void die(const char *format, ...);
void require(plait_status status);
void *allocate_or_die(size_t size);

// Whether it is a GPU's driver that runs in software, whose times tell nothing.
bool is_in_software(plait_device *device);

// Gives plait an empty disk cache of this run's own. Call it before opening a device, and to empty it again.
void empty_disk_cache(void);

#endif
