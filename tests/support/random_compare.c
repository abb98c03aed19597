// Comparing two ways of running random kernels.
#include <stdio.h>
#include <stdlib.h>

#include "support/random_kernel.h"

static void run_on_a_copy(random_kernel_runner *run, const random_kernel *kernel, uint32_t **out_words) {
    for (size_t i = 0; i < RANDOM_BINDINGS; i++)
        out_words[i] = arena_copy(&test_memory, kernel->words[i], kernel->word_counts[i] * sizeof(uint32_t));
    run(kernel, out_words);
}

static bool agree(const random_kernel *kernel, uint32_t *const *expected, uint32_t *const *got) {
    for (size_t binding = 0; binding < RANDOM_BINDINGS; binding++) {
        for (size_t i = 0; i < kernel->word_counts[binding]; i++) {
            if (got[binding][i] == expected[binding][i]) continue;
            fputs(kernel->source, stderr); // cmocka cuts long messages
            print_error("seed %u: word %zu of binding %zu is 0x%08x, not 0x%08x. Repeat it with "
                        "PLAIT_RANDOM_KERNELS=1,%u\n",
                        kernel->seed, i, binding, got[binding][i], expected[binding][i], kernel->seed);
            return false;
        }
    }
    return true;
}

void compare_on_random_kernels(random_kernel_runner *trusted, random_kernel_runner *tested, uint32_t default_count) {
    char *setting = getenv("PLAIT_RANDOM_KERNELS");
    uint32_t count = setting ? (uint32_t)strtoul(setting, &setting, 10) : default_count;
    uint32_t first = setting && *setting == ',' ? (uint32_t)strtoul(setting + 1, NULL, 10) : 0;
    assert_int_not_equal(count, 0);
    int failures = 0;
    for (uint32_t i = 0; i < count && failures < 3; i++) {
        random_kernel kernel = make_random_kernel(first + i);
        uint32_t *expected[RANDOM_BINDINGS], *got[RANDOM_BINDINGS];
        run_on_a_copy(trusted, &kernel, expected);
        run_on_a_copy(tested, &kernel, got);
        failures += !agree(&kernel, expected, got);
        arena_release(&test_memory);
    }
    assert_int_equal(failures, 0);
}
