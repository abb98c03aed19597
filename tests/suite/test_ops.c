// Every pure op at every type, against ir_evaluate(), which ir/test_evaluate.c pins down. src/conform/ has the tables.
#include "support/conformance.h"

TEST(integer_ops_are_exact_and_float_ops_within_wgsls_accuracy) {
    assert_certified("op/*", 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(integer_ops_are_exact_and_float_ops_within_wgsls_accuracy)};
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
