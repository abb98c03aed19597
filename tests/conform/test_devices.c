// A sample of each device's certificate. suite/ has its ops and built-in functions, and long_devices.c all of it.
#include "support/conformance.h"

TEST(each_device_passes_a_kernel_of_each_further_group) {
    assert_certified("law/*/u32,memory/*/u32,control/*,atomic/*/f32,subgroup/*/f32,library/div/f32", 1);
}

TEST(subgroups_reconverge_on_each_device) {
    assert_certified("subgroup/after_loop*,subgroup/in_uniform_branch*,subgroup/in_divergent_flow*", 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_device_passes_a_kernel_of_each_further_group),
        cmocka_unit_test(subgroups_reconverge_on_each_device),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
