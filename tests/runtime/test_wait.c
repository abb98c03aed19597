// Waits: their time-outs, the failures that they report, cancelling, and closing a busy device.
#include <pthread.h>
#include <sched.h>

#include "runtime/suite.h"

static void dispatch_on(plait_kernel kernel, plait_buffer buffer) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = buffer}))));
}

static void assert_device_works(void) {
    plait_buffer buffer = counted_buffer(3, 1, 1);
    dispatch_on(kernel_of("increment"), buffer);
    assert_buffer_counted(buffer, 3, 2, 1);
}

TEST(a_wait_reports_nothing_where_nothing_failed) {
    assert_ok(plait_wait(device, 0));
    assert_fails(plait_dispatch(device, JOB(.kernel = kernel_of("negate"))), PLAIT_ERROR_ARGUMENT, "missing");
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_device_works();
    assert_ok(plait_wait(device, 0));
}

TEST(a_wait_that_times_out_says_so_and_a_later_one_gives_the_right_data) {
    long_work *work = long_work_create();
    uint32_t total = 0;
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_buffer_read_queued(device, work->total.buffer, 0, &total, 4));
    assert_fails(plait_wait(device, 0), PLAIT_ERROR_TIMEOUT, "still running");
    assert_fails(plait_wait(device, MILLISECOND), PLAIT_ERROR_TIMEOUT, "still running");
    assert_ok(plait_wait(device, UINT64_C(60000) * MILLISECOND));
    assert_int_equal(total, work->job.grid.x);
}

TEST(an_endless_kernel_is_cancelled_and_reported_once_or_else_cancelling_is_refused) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) {
        assert_false(device_is_host());
        assert_fails(plait_cancel(device), PLAIT_ERROR_UNSUPPORTED, "cannot stop");
        return;
    }
    plait_buffer buffer = zeroed_buffer(4), later = zeroed_buffer(4);
    plait_kernel increment = kernel_of("increment");
    dispatch_on(kernel_of("endless"), buffer);
    assert_ok(plait_buffer_write(device, later, 0, counted(1, 5, 0), 4));
    dispatch_on(increment, later);
    assert_fails(plait_wait(device, MILLISECOND), PLAIT_ERROR_TIMEOUT, "plait_cancel()");
    assert_ok(plait_cancel(device));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_buffer_counted(later, 1, 5, 0);

    assert_ok(plait_cancel(device));
    assert_device_works();
    int32_t word;
    assert_fails(plait_run(device, JOB(.kernel = kernel_of("endless"), BINDINGS(OUTPUT(NULL, &word, 1)),
                                       .timeout_ns = MILLISECOND)),
                 PLAIT_ERROR_TIMEOUT, "was stopped");
    assert_device_works();
}

static plait_device *further_queue(void) {
    plait_device *queue;
    assert_ok(plait_queue_open(device, NULL, &queue));
    return queue;
}

static void increment_on(plait_device *queue, plait_buffer buffer) {
    assert_ok(plait_dispatch(queue, JOB(.kernel = kernel_of("increment"), BINDINGS({.buffer = buffer}))));
}

TEST(cancelling_fails_every_queue_whose_work_it_drops_and_no_other) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) return;
    plait_device *dropped = further_queue(), *done = further_queue(), *canceller = further_queue();
    plait_buffer early = zeroed_buffer(4), late = zeroed_buffer(4);
    increment_on(done, early);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    dispatch_on(kernel_of("endless"), zeroed_buffer(4));
    increment_on(dropped, late);
    assert_ok(plait_buffer_write(done, early, 0, counted(1, 7, 0), 4));
    assert_ok(plait_cancel(canceller));
    assert_ok(plait_wait(done, PLAIT_FOREVER));
    assert_fails(plait_wait(canceller, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "was cancelled");
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_fails(plait_wait(dropped, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "increment.wgsl");
    plait_device *queues[] = {dropped, done, canceller};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        assert_ok(plait_wait(queues[i], PLAIT_FOREVER));
        assert_ok(plait_device_close(queues[i]));
    }
    assert_buffer_counted(early, 1, 7, 0);
}

TEST(dropped_work_fails_the_events_behind_it_and_the_queues_that_follow_them) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) return;
    plait_device *follower = further_queue(), *latecomer = further_queue();
    plait_buffer buffer = zeroed_buffer(4);
    plait_event before, behind;
    assert_ok(plait_event_record(device, &before));
    dispatch_on(kernel_of("endless"), buffer);
    assert_ok(plait_event_record(device, &behind));
    assert_ok(plait_event_await(follower, behind));
    assert_ok(plait_cancel(device));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_ok(plait_event_wait(device, before, PLAIT_FOREVER));
    assert_fails(plait_event_wait(device, behind, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    int32_t word;
    assert_fails(plait_buffer_read(follower, buffer, 0, &word, 4), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_ok(plait_event_await(latecomer, behind));
    assert_fails(plait_buffer_read(latecomer, buffer, 0, &word, 4), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_ok(plait_device_close(follower));
    assert_ok(plait_device_close(latecomer));
    assert_device_works();
}

TEST(the_first_queue_reports_the_failure_of_a_closed_one) {
    if (!device_is("simulated")) return;
    plait_device *queue = further_queue();
    plait_native native;
    assert_ok(plait_device_get_native(queue, &native));
    simulated_queue_fault(native.stream, PLAIT_ERROR_DEVICE);
    increment_on(queue, zeroed_buffer(4));
    plait_event ended;
    assert_ok(plait_event_record(queue, &ended));
    assert_ok(plait_device_close(queue));
    assert_ok(plait_event_await(device, ended));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_DEVICE, "increment.wgsl");
    queue = further_queue();
    assert_ok(plait_wait(queue, PLAIT_FOREVER));
    assert_ok(plait_device_close(queue));
}

typedef struct reader {
    pthread_t thread;
    plait_device *queue;
    plait_buffer buffer;
    plait_status status;
    int32_t word;
} reader;

static void *read_word(void *context) {
    reader *self = context;
    self->status = plait_buffer_read(self->queue, self->buffer, 0, &self->word, 4);
    return NULL;
}

// They read a word that an increment, stuck behind other work, is to write. It returns once all of them wait.
static void start_readers(reader *readers, size_t count) {
    plait_buffer buffer = zeroed_buffer(4);
    plait_kernel increment = kernel_of("increment");
    if (device_is_host()) dispatch_on(kernel_of("endless"), zeroed_buffer(4));
    simulated_hold_kernels(true);
    dispatch_on(increment, buffer);
    uint64_t waits = stats_now().waits;
    for (size_t i = 0; i < count; i++) {
        readers[i] = (reader){.queue = device, .buffer = buffer};
        assert_int_equal(pthread_create(&readers[i].thread, NULL, read_word, &readers[i]), 0);
    }
    while (stats_now().waits < waits + count) sched_yield();
}

static void assert_readers_failed(const reader *readers, size_t count, plait_status status) {
    simulated_hold_kernels(false);
    for (size_t i = 0; i < count; i++) pthread_join(readers[i].thread, NULL);
    for (size_t i = 0; i < count; i++) assert_int_equal(readers[i].status, status);
}

TEST(every_read_that_waits_for_cancelled_work_fails) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) return;
    reader readers[3];
    start_readers(readers, COUNT_OF(readers));
    assert_ok(plait_cancel(device));
    assert_readers_failed(readers, COUNT_OF(readers), PLAIT_ERROR_CANCELLED);
    assert_device_works();
}

TEST(a_read_that_races_the_last_close_fails) {
    if (!device_is_host() && !device_is("simulated")) return; // a real GPU's work cannot be held back
    reader readers[3];
    start_readers(readers, COUNT_OF(readers));
    reopen_device();
    assert_readers_failed(readers, COUNT_OF(readers), PLAIT_ERROR_HANDLE);
    assert_device_works();
}

TEST(closing_a_busy_device_does_not_hang_and_it_opens_again) {
    if (device_has(PLAIT_FEATURE_CANCEL)) {
        dispatch_on(kernel_of("endless"), zeroed_buffer(4));
    } else {
        long_work *work = long_work_create();
        simulated_hold_kernels(true);
        assert_ok(plait_dispatch(device, &work->job));
    }
    reopen_device();
    simulated_hold_kernels(false);
    assert_device_works();
}

// tests/backends/test_cuda.c does the same with a real fault.
TEST(a_failure_of_native_work_is_reported_once_and_a_lost_device_for_good) {
    plait_native native;
    assert_ok(plait_device_get_native(device, &native));
    assert_int_equal(native.stream == NULL, device_is_host());
    if (!device_is("simulated")) return;
    plait_buffer buffer = zeroed_buffer(4);
    plait_kernel increment = kernel_of("increment");
    simulated_queue_fault(native.stream, PLAIT_ERROR_DEVICE);
    dispatch_on(increment, buffer);
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_DEVICE, "increment.wgsl");
    assert_buffer_counted(buffer, 1, 1, 0);

    simulated_queue_fault(native.stream, PLAIT_ERROR_DEVICE_LOST);
    int32_t word = 9;
    assert_fails(plait_buffer_read(device, buffer, 0, &word, 4), PLAIT_ERROR_DEVICE_LOST, "none by plait");
    assert_int_equal(word, 9);
    assert_fails(plait_wait(device, 0), PLAIT_ERROR_DEVICE_LOST, "native work");
    assert_fails(plait_dispatch(device, JOB(.kernel = increment, BINDINGS({.buffer = buffer}))),
                 PLAIT_ERROR_DEVICE_LOST, "native work");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_reports_nothing_where_nothing_failed),
        cmocka_unit_test(a_wait_that_times_out_says_so_and_a_later_one_gives_the_right_data),
        cmocka_unit_test(an_endless_kernel_is_cancelled_and_reported_once_or_else_cancelling_is_refused),
        cmocka_unit_test(cancelling_fails_every_queue_whose_work_it_drops_and_no_other),
        cmocka_unit_test(dropped_work_fails_the_events_behind_it_and_the_queues_that_follow_them),
        cmocka_unit_test(the_first_queue_reports_the_failure_of_a_closed_one),
        cmocka_unit_test(every_read_that_waits_for_cancelled_work_fails),
        cmocka_unit_test(a_read_that_races_the_last_close_fails),
        cmocka_unit_test(closing_a_busy_device_does_not_hang_and_it_opens_again),
        cmocka_unit_test(a_failure_of_native_work_is_reported_once_and_a_lost_device_for_good),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
