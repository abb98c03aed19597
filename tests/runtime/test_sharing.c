// Buffers that another library works on too. tests/python has the real libraries.
#include "runtime/suite.h"

static bool device_shares(void) {
    return device_is_host() || device_is("cuda");
}

static void increment(plait_buffer buffer) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel_of("increment"), BINDINGS({.buffer = buffer}))));
}

TEST(the_host_waits_for_work_on_a_shared_buffer_and_for_no_other) {
    if (!device_is_host()) return;
    int32_t words[] = {1, 2};
    plait_buffer buffer;
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = sizeof words, .external = words}, &buffer));
    assert_ok(plait_buffer_share(device, buffer));
    long_work *work = long_work_create();
    assert_ok(plait_dispatch(device, &work->job));
    assert_false(plait_shared_work_is_due());
    increment(buffer);
    assert_true(plait_shared_work_is_due());
    assert_ok(plait_wait_for_shared(device, NULL, NULL));
    assert_counted(words, 2, 2, 1);

    assert_ok(plait_buffer_unshare(device, buffer));
    uint64_t waits = stats_now().waits;
    increment(buffer);
    assert_ok(plait_wait_for_shared(device, NULL, NULL));
    assert_int_equal(stats_now().waits, waits);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
}

TEST(a_buffer_is_lent_only_while_it_is_shared) {
    plait_buffer buffer = counted_buffer(4, 1, 1);
    if (!device_shares()) {
        assert_fails(plait_buffer_share(device, buffer), PLAIT_ERROR_UNSUPPORTED, "shares no memory");
        return;
    }
    assert_fails(plait_buffer_lend(device, buffer, 0, 16, NULL), PLAIT_ERROR_ARGUMENT, "not shared");
    assert_ok(plait_buffer_share(device, buffer));
    assert_fails(plait_buffer_lend(device, buffer, 4, 16, NULL), PLAIT_ERROR_ARGUMENT, "past the buffer");
    assert_ok(plait_buffer_lend(device, buffer, 0, 16, PLAIT_ANY_STREAM));
    increment(buffer);
    assert_ok(plait_wait_for_shared(device, NULL, NULL));
    assert_ok(plait_buffer_unshare(device, buffer));
    assert_fails(plait_buffer_unshare(device, buffer), PLAIT_ERROR_ARGUMENT, "not shared");
    assert_buffer_counted(buffer, 4, 2, 1);
    assert_ok(plait_buffer_free(device, buffer));
    assert_ok(plait_trim(device));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_waits_for_work_on_a_shared_buffer_and_for_no_other),
        cmocka_unit_test(a_buffer_is_lent_only_while_it_is_shared),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
