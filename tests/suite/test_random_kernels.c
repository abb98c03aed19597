// Every device agrees with the reference on random kernels. random_kernels.c tries many more.
#include <string.h>

#include "support/random_kernel.h"

static plait_device *reference;

static plait_status run_on_the_reference(const random_kernel *kernel) {
    return run_random_kernel(reference, kernel);
}

static plait_status run_on_the_device(const random_kernel *kernel) {
    return run_random_kernel(device, kernel);
}

static bool suits_the_device(const random_kernel *kernel) {
    return !(kernel->features & ~device_info->features);
}

// Fewer on cpu, whose compiler is slower, and whose kernels are compiled for CUDA as well.
TEST(random_kernels_give_what_they_give_on_the_reference) {
    if (device_is("reference")) return;
    assert_ok(plait_device_open("reference", &reference));
    bool is_cpu = device_is("cpu");
    compare_on_random_kernels(run_on_the_reference, run_on_the_device, suits_the_device, is_cpu ? 60 : 100,
                              is_cpu ? 0 : 1000);
    assert_ok(plait_device_close(reference));
}

static uint32_t kernels_with_bad_indices;

static plait_status run_and_look_for_races(const random_kernel *kernel) {
    const plait_finding_list *found = NULL;
    plait_status status = run_random_kernel(device, kernel);
    if (status == PLAIT_OK) status = plait_findings_take(device, &found);
    for (size_t i = 0; found && i < found->count; i++) {
        const plait_finding *finding = found->findings[i];
        if (finding->kind != PLAIT_FINDING_INDEX) status = error_set(PLAIT_ERROR_VALIDATION, "%s", finding->text);
    }
    kernels_with_bad_indices += found && found->count > 0;
    plait_finding_list_free(found);
    return status;
}

TEST(random_kernels_have_bad_indices_and_no_race) {
    if (!device_is("reference")) return;
    assert_ok(plait_findings_enable(device, PLAIT_FINDINGS_DEFAULT));
    compare_on_random_kernels(run_and_look_for_races, run_and_look_for_races, suits_the_device, 200, 0);
    assert_int_not_equal(kernels_with_bad_indices, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_kernels_give_what_they_give_on_the_reference),
        cmocka_unit_test(random_kernels_have_bad_indices_and_no_race),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
