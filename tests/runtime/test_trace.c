// Traces: what they hold, their bound, and that they change nothing. tests/cli/test_trace.py parses whole ones.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/suite.h"

// Each event is a line.
static char *end_trace(uint64_t timeout_ns) {
    char *json = NULL;
    assert_ok(plait_trace_end(device, timeout_ns, &json));
    char *kept = arena_copy_string(&test_memory, json);
    plait_text_free(json);
    return kept;
}

static size_t count_of(const char *json, const char *words) {
    size_t count = 0;
    for (const char *at = json; (at = strstr(at, words)); at++) count++;
    return count;
}

#define TIMED(category, name) "\"ph\":\"X\",\"cat\":\"" category "\",\"name\":\"" name
#define TIMED_KERNEL "\"ph\":\"X\",\"cat\":\"kernel\""

static double number_after(const char *at, const char *key) {
    return strtod(strstr(at, key) + strlen(key), NULL);
}

static void increment(plait_kernel kernel, plait_buffer buffer) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = buffer}))));
}

TEST(a_trace_holds_each_compile_copy_and_kernel_in_order_and_nothing_from_outside_it) {
    enum { RUNS = 700 }; // more than a queue runs ahead, so that timers are used again
    plait_buffer buffer = zeroed_buffer(12), other = zeroed_buffer(12);
    plait_kernel kernel = kernel_of("increment");
    increment(kernel, buffer);
    assert_ok(plait_trace_begin(device, NULL));
    kernel_of("reverse");
    for (int i = 0; i < RUNS; i++) increment(kernel, buffer);
    assert_ok(plait_buffer_copy(device, other, 0, buffer, 0, 12));
    assert_buffer_counted(other, 3, RUNS + 1, 0);
    const char *json = end_trace(PLAIT_FOREVER);
    assert_int_equal(count_of(json, TIMED("compile", "")), 1);
    assert_int_equal(count_of(json, TIMED("copy", "copy")), 1);
    assert_int_equal(count_of(json, TIMED("copy", "download")), 1);
    assert_int_equal(count_of(json, TIMED_KERNEL), RUNS);
    assert_int_equal(count_of(json, "\"groups\":[3,1,1]"), RUNS);
    double free_from = 0;
    for (const char *at = json; (at = strstr(at, TIMED_KERNEL)); at++) {
        assert_true(number_after(at, "\"ts\":") >= free_from - 0.05);
        free_from = number_after(at, "\"ts\":") + number_after(at, "\"dur\":");
    }
    increment(kernel, buffer);
    assert_ok(plait_trace_begin(device, NULL));
    assert_int_equal(count_of(end_trace(PLAIT_FOREVER), "\"cat\""), 0);
}

TEST(a_running_kernel_is_a_mark_and_one_that_ended_lies_between_the_events_around_it) {
    long_work *work = long_work_create();
    plait_event before, after;
    uint64_t between = 0;
    assert_ok(plait_trace_begin(device, NULL));
    assert_ok(plait_dispatch(device, &work->job));
    assert_int_equal(count_of(end_trace(0), "\"ph\":\"i\",\"cat\":\"kernel\""), 1);
    assert_ok(plait_trace_begin(device, NULL));
    assert_ok(plait_event_record(device, &before));
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_event_record(device, &after));
    double span = 1000 * number_after(strstr(end_trace(PLAIT_FOREVER), TIMED_KERNEL), "\"dur\":");
    assert_ok(plait_event_elapsed(device, before, after, &between));
    assert_in_range(span, 1, between + between / 100);
    assert_long_work_ended(work, 2);
}

TEST(a_recording_is_traced_launch_by_launch) {
    plait_buffer buffers[] = {counted_buffer(4, 0, 1), zeroed_buffer(16)};
    plait_kernel reverse = kernel_of("reverse");
    plait_graph graph;
    assert_ok(plait_graph_begin(device, &graph));
    for (int i = 0; i < 3; i++)
        assert_ok(plait_dispatch(
            device, JOB(.kernel = reverse, BINDINGS({.buffer = buffers[i % 2]}, {.buffer = buffers[1 - i % 2]}))));
    assert_ok(plait_graph_end(device, graph));
    assert_ok(plait_graph_replay(device, graph));
    assert_ok(plait_trace_begin(device, NULL));
    assert_ok(plait_graph_replay(device, graph));
    assert_int_equal(count_of(end_trace(PLAIT_FOREVER), TIMED_KERNEL), 3);
    assert_buffer_counted(buffers[1], 4, 3, -1);
}

enum { THREADS = 3, CALLS = 20 };

static void *negate_often(void *kernel) {
    int32_t word = 7;
    plait_dispatch_desc job = {.kernel = *(plait_kernel *)kernel,
                               BINDINGS(INPUT(NULL, &word, 1), OUTPUT(NULL, &word, 1))};
    for (int i = 0; i < CALLS; i++)
        if (plait_run(device, &job) != PLAIT_OK) return NULL;
    return word == 7 ? kernel : NULL;
}

static void run_threads(plait_kernel kernel, int traces_meanwhile) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_create(&threads[i], NULL, negate_often, &kernel), 0);
    for (int i = 0; i < traces_meanwhile; i++) {
        end_trace(MILLISECOND);
        assert_ok(plait_trace_begin(device, NULL));
    }
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

// The last trace is left for the device's closing.
TEST(blocking_calls_are_traced_on_every_thread_and_a_trace_may_end_among_them) {
    plait_kernel kernel = kernel_of("negate");
    assert_ok(plait_trace_begin(device, NULL));
    run_threads(kernel, 0);
    const char *json = end_trace(PLAIT_FOREVER);
    assert_int_equal(count_of(json, TIMED_KERNEL), THREADS * CALLS);
    assert_int_equal(count_of(json, "thread_name"), THREADS);
    assert_ok(plait_trace_begin(device, NULL));
    run_threads(kernel, 30);
}

TEST(spans_past_the_bound_are_dropped_and_counted) {
    plait_buffer buffer = zeroed_buffer(4);
    plait_kernel kernel = kernel_of("increment");
    assert_ok(plait_trace_begin(device, &(plait_trace_desc){.max_spans = 4}));
    for (int i = 0; i < 10; i++) increment(kernel, buffer);
    const char *json = end_trace(PLAIT_FOREVER);
    assert_int_equal(count_of(json, TIMED_KERNEL), 4);
    assert_int_equal(count_of(json, "\"dropped\":6}"), 1);
    assert_buffer_counted(buffer, 1, 10, 0);
}

TEST(ending_a_trace_leaves_a_failure_for_the_next_wait) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) return;
    assert_ok(plait_trace_begin(device, NULL));
    increment(kernel_of("endless"), zeroed_buffer(4));
    assert_ok(plait_cancel(device));
    end_trace(PLAIT_FOREVER);
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
}

TEST(a_device_has_one_trace_at_a_time) {
    char *json = NULL;
    assert_fails(plait_trace_end(device, 0, &json), PLAIT_ERROR_ARGUMENT, "not being traced");
    assert_fails(plait_trace_begin(device, &(plait_trace_desc){.reserved = {1}}), PLAIT_ERROR_ARGUMENT, "reserved");
    assert_ok(plait_trace_begin(device, NULL));
    assert_fails(plait_trace_begin(device, NULL), PLAIT_ERROR_ARGUMENT, "already");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_holds_each_compile_copy_and_kernel_in_order_and_nothing_from_outside_it),
        cmocka_unit_test(a_running_kernel_is_a_mark_and_one_that_ended_lies_between_the_events_around_it),
        cmocka_unit_test(a_recording_is_traced_launch_by_launch),
        cmocka_unit_test(blocking_calls_are_traced_on_every_thread_and_a_trace_may_end_among_them),
        cmocka_unit_test(spans_past_the_bound_are_dropped_and_counted),
        cmocka_unit_test(ending_a_trace_leaves_a_failure_for_the_next_wait),
        cmocka_unit_test(a_device_has_one_trace_at_a_time),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
