// A sample of each device's certificate. suite/ has its ops and built-in functions, and long_devices.c all of it.
#include "support/conformance.h"

TEST(each_device_passes_a_kernel_of_each_further_group) {
    assert_certified("law/*/u32,memory/*/u32,control/*,atomic/*/f32,subgroup/*/f32,library/div/f32", 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_device_passes_a_kernel_of_each_further_group)};
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
