// Seeded WGSL kernels that are valid, end, have no race and use only integers, so every device must agree on them bit
// for bit. They are aimed at the optimiser: most indices lie near their bounds, on either side.
#ifndef PLAIT_TESTS_RANDOM_KERNEL_H
#define PLAIT_TESTS_RANDOM_KERNEL_H

#include "support/kernels.h"

enum { RANDOM_BINDINGS = 4 };

typedef struct random_kernel {
    uint32_t seed;
    const char *source;
    uint32_t groups[3];
    // What the variables at @group(0) @binding(i) start as. The kernel need not use them all.
    uint32_t *words[RANDOM_BINDINGS];
    size_t word_counts[RANDOM_BINDINGS];
} random_kernel;

// Runs the kernel on `words`, a copy of the kernel's own, in place.
typedef void random_kernel_runner(const random_kernel *kernel, uint32_t *const *words);

// Fails, printing the seed and the source, where the two leave different words. The environment's
// PLAIT_RANDOM_KERNELS=COUNT[,FIRST_SEED] replaces `default_count` seeds from 0. It releases test_memory.
void compare_on_random_kernels(random_kernel_runner *trusted, random_kernel_runner *tested, uint32_t default_count);

// In test_memory.
random_kernel make_random_kernel(uint32_t seed);

#endif
