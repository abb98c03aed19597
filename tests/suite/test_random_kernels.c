// Every device agrees with the reference on random kernels, bit for bit.
#include "support/random_kernel.h"

static void run_on(plait_device *on, const random_kernel *kernel, uint32_t *const *words) {
    const size_t *counts = kernel->word_counts;
    plait_kernel_desc desc = {.wgsl = kernel->source, .name = text_of(&test_memory, "seed %u", kernel->seed)};
    assert_ok(RUN_KERNEL(on, &desc, plait_groups(kernel->groups[0], kernel->groups[1], kernel->groups[2]),
                         INPUT("input", words[0], counts[0]), INPUT("params", words[1], counts[1]),
                         IN_OUT("out", words[2], counts[2]), IN_OUT("totals", words[3], counts[3])));
}

static plait_device *reference;

static void run_on_the_reference(const random_kernel *kernel, uint32_t *const *words) {
    run_on(reference, kernel, words);
}

static void run_on_the_device(const random_kernel *kernel, uint32_t *const *words) {
    run_on(device, kernel, words);
}

TEST(random_kernels_give_what_they_give_on_the_reference) {
    if (device_is("reference")) return;
    assert_ok(plait_device_open("reference", &reference));
    compare_on_random_kernels(run_on_the_reference, run_on_the_device, 60);
    assert_ok(plait_device_close(reference));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_give_what_they_give_on_the_reference),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
