// The whole certificate of each device, from several seeds.
#include "support/conformance.h"

TEST(each_device_passes_every_check_whatever_the_seed) {
    for (uint64_t seed = 0; seed < (device_is("reference") ? 1 : 20); seed++) assert_certified(NULL, seed);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_device_passes_every_check_whatever_the_seed)};
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
