// The runtime over a long life.
#include "runtime/endurance.h"

TEST(a_million_dispatches_from_eight_threads_give_the_right_sum_in_flat_memory) {
    endure_threads(125000);
}

TEST(a_hundred_thousand_rounds_of_allocate_run_and_free_keep_memory_flat) {
    endure_allocations(100000);
}

TEST(five_hundred_rounds_of_opening_and_closing_keep_memory_flat) {
    endure_openings(500);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_dispatches_from_eight_threads_give_the_right_sum_in_flat_memory),
        cmocka_unit_test(a_hundred_thousand_rounds_of_allocate_run_and_free_keep_memory_flat),
        cmocka_unit_test(five_hundred_rounds_of_opening_and_closing_keep_memory_flat),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
