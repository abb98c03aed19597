// Waits: their time-outs, the failures that they report, cancelling, and closing a busy device.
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
        cmocka_unit_test(closing_a_busy_device_does_not_hang_and_it_opens_again),
        cmocka_unit_test(a_failure_of_native_work_is_reported_once_and_a_lost_device_for_good),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
