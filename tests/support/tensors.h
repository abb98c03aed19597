// Tensors for the ops' tests: random layouts among sentinels, with their values as doubles on the host.
#ifndef PLAIT_TESTS_TENSORS_H
#define PLAIT_TESTS_TENSORS_H

#include "support/devices.h"

#define SHAPE(...) COUNT_OF(((uint64_t[]){__VA_ARGS__})), ((uint64_t[]){__VA_ARGS__})

typedef enum sample_layout {
    LAYOUT_PLAIN,    // row-major, and aligned
    LAYOUT_SWAPPED,  // likewise, but with the last two axes the other way round in memory
    LAYOUT_SCATTERED // axes in any order, with gaps, at an odd offset
} sample_layout;

// It lives until samples_free(). The rest of its buffer holds sentinels, which as floats are NaN.
typedef struct sample {
    plait_tensor tensor;
    uint64_t count;
    double *values; // row-major, exactly as the device has them
    uint64_t buffer_size;
    struct sample *next;
} sample;

// Starts the sequence that all of these draw from.
void samples_seed(uint64_t seed);
void samples_free(void);
uint32_t random_below(uint32_t limit);

// How many random cases a test tries: `usual`, or more in a long test, which sets `sample_effort`.
extern uint32_t sample_effort;
#define EACH_ROUND(round, usual) for (uint32_t round = 0; (round) < (usual)*sample_effort; (round)++)

// Floats are between -2 and 2, and integers are small.
sample *sample_random(plait_scalar type, sample_layout layout, size_t rank, const uint64_t *shape);
// Holds sentinels throughout.
sample *sample_blank(plait_scalar type, sample_layout layout, size_t rank, const uint64_t *shape);
// Rounds `values` to the type, and sends them.
void sample_send(sample *data);
// Fills `values` from the device, and checks that the sentinels stand.
void sample_fetch(sample *data);

// The device holds `values`, each within `tolerance` times 1 plus its size, and the rounding of the type.
#define assert_holds(data, tolerance) check_holds(data, tolerance, __FILE__, __LINE__)
void check_holds(sample *data, double tolerance, const char *file, int line);

// The value that broadcasting puts at a row-major index of `shape`.
double sample_broadcast_at(const sample *data, const plait_tensor *shape, uint64_t index);

// Between these two, calls go into a recording if `round` is odd. The second replays it.
void maybe_record(uint32_t round);
void maybe_replay(void);

plait_stats stats_now(void);

#endif
