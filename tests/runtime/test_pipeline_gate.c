// The order in which pipelines that are created side by side may be used.
#include <stdatomic.h>

#include "os/clock.h"
#include "os/pipeline_gate.h"
#include "support/test.h"

static pipeline_gate gate;
static _Atomic int ended;

static void *create(void *is_slow) {
    pipeline_creation own;
    pipeline_gate_enter(&gate, &own);
    while (*(_Atomic bool *)is_slow) clock_sleep(1000000);
    pipeline_gate_leave(&gate, &own);
    ended++;
    return NULL;
}

// Starts a creation, and returns once the gate has seen it and has so many under way.
static pthread_t start(_Atomic bool *is_slow, int under_way) {
    static uint64_t started;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, create, (void *)is_slow), 0);
    started++;
    for (bool is_there = false; !is_there; clock_sleep(1000000)) {
        int count = 0;
        pthread_mutex_lock(&gate.lock);
        for (const pipeline_creation *each = gate.newest; each; each = each->older) count++;
        is_there = gate.begun == started && count == under_way;
        pthread_mutex_unlock(&gate.lock);
    }
    return thread;
}

TEST(a_creation_waits_for_those_that_overlapped_it_and_for_no_later_one) {
    static _Atomic bool is_slow[] = {true, false, true};
    gate = PIPELINE_GATE_INITIALIZER;
    pthread_t first = start(&is_slow[0], 1), quick = start(&is_slow[1], 1), last = start(&is_slow[2], 2);
    assert_int_equal(ended, 0);
    is_slow[0] = false;
    pthread_join(quick, NULL);
    assert_int_equal(ended, 1);
    is_slow[2] = false;
    pthread_join(first, NULL);
    pthread_join(last, NULL);
    assert_int_equal(ended, 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_creation_waits_for_those_that_overlapped_it_and_for_no_later_one),
    };
    return RUN_TESTS(tests, argc, argv);
}
