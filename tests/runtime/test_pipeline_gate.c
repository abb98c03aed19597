// The order in which pipelines that are created side by side may be used.
#include <stdatomic.h>

#include "backends/pipeline_gate.h"
#include "os/clock.h"
#include "support/test.h"

static pipeline_gate gate;
static _Atomic bool has_left;

static void *create_quickly(void *unused) {
    pipeline_creation own;
    pipeline_gate_enter(&gate, &own);
    pipeline_gate_leave(&gate, &own);
    has_left = true;
    return unused;
}

// Starts another creation while `slow` is under way, and returns once the driver's part of that one is over.
static pthread_t overlap(pipeline_creation *slow, bool has_destroyed) {
    gate = PIPELINE_GATE_INITIALIZER;
    gate.has_destroyed = has_destroyed;
    has_left = false;
    pipeline_gate_enter(&gate, slow);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, create_quickly, NULL), 0);
    for (bool is_over = false; !is_over; clock_sleep(1000000)) {
        pthread_mutex_lock(&gate.lock);
        is_over = gate.begun == 2 && gate.newest == slow;
        pthread_mutex_unlock(&gate.lock);
    }
    return thread;
}

TEST(creations_do_not_wait_for_each_other_while_no_pipeline_has_been_destroyed) {
    pipeline_creation slow;
    pthread_join(overlap(&slow, false), NULL);
    assert_true(has_left);
    pipeline_gate_leave(&gate, &slow);
}

TEST(a_creation_then_waits_for_those_that_overlapped_it_and_for_no_later_one) {
    pipeline_creation slow, later;
    pthread_t quick = overlap(&slow, true);
    assert_false(has_left);
    pipeline_gate_enter(&gate, &later);
    gate.has_destroyed = false; // or `slow` would wait for `later`, on the same thread
    pipeline_gate_leave(&gate, &slow);
    pthread_join(quick, NULL);
    assert_true(has_left);
    pipeline_gate_leave(&gate, &later);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(creations_do_not_wait_for_each_other_while_no_pipeline_has_been_destroyed),
        cmocka_unit_test(a_creation_then_waits_for_those_that_overlapped_it_and_for_no_later_one),
    };
    return RUN_TESTS(tests, argc, argv);
}
