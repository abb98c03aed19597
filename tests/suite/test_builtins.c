// WGSL's numeric built-in functions, against their definitions in src/conform/builtins.c.
#include "support/conformance.h"

TEST(integer_functions_are_exact_and_float_ones_within_wgsls_accuracy) {
    assert_certified("builtin/*", 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_functions_are_exact_and_float_ones_within_wgsls_accuracy)};
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
