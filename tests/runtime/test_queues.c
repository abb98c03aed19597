// Further queues, the events between them, and device time.
#include "os/deadline.h"
#include "runtime/suite.h"

static plait_device *further_queue(void) {
    plait_device *queue;
    assert_ok(plait_queue_open(device, NULL, &queue));
    return queue;
}

static plait_event record(plait_device *queue) {
    plait_event event;
    assert_ok(plait_event_record(queue, &event));
    return event;
}

static void order(plait_device *first, plait_device *second) {
    plait_event event = record(first);
    assert_ok(plait_event_await(second, event));
    assert_ok(plait_event_free(second, event));
}

static bool takes_callers_streams(void) {
    return device_is("cuda") || device_is("simulated");
}

// A stand-in's queues are all one, and it may hide the memory through which the host would copy by itself.
static bool copies_overlap_kernels(void) {
    return takes_callers_streams() || (device_is("vulkan") && !vulkan_is("least") && !vulkan_is("discrete"));
}

TEST(queues_share_buffers_and_kernels_and_events_order_them) {
    plait_device *queues[] = {device, further_queue(), further_queue()};
    plait_kernel scale = kernel_of("scale");
    plait_buffer buffer = counted_buffer(2000, 1, 0);
    uint32_t expected = 1;
    for (int32_t round = 0; round < 300; round++) {
        int32_t params[] = {3, round};
        assert_ok(plait_dispatch(queues[round % 3],
                                 JOB(.kernel = scale, BINDINGS(INPUT(NULL, params, 2), {.buffer = buffer}))));
        order(queues[round % 3], queues[(round + 1) % 3]);
        expected = expected * 3 + (uint32_t)round;
    }
    assert_true(stats_now().waits == 0 && stats_now().launches == 300 && stats_now().events == 0);
    assert_buffer_counted(buffer, 2000, (int32_t)expected, 0);
    assert_ok(plait_device_close(queues[1]));
    assert_ok(plait_device_close(queues[2]));
}

TEST(a_copy_overlaps_a_kernel_and_an_event_holds_it_back) {
    plait_device *copies = further_queue();
    plait_buffer other = zeroed_buffer(400);
    int32_t words[100];
    assert_ok(plait_buffer_read(copies, other, 0, words, 400));
    long_work *work = long_work_create();
    assert_ok(plait_dispatch(device, &work->job));
    plait_event ended = record(device);
    assert_fails(plait_event_wait(copies, ended, 0), PLAIT_ERROR_TIMEOUT, "before the event");
    assert_ok(plait_buffer_write(copies, other, 0, counted(100, 1, 1), 400));
    assert_ok(plait_buffer_read(copies, other, 0, words, 400));
    assert_counted(words, 100, 1, 1);
    if (copies_overlap_kernels()) assert_fails(plait_wait(device, 0), PLAIT_ERROR_TIMEOUT, "still running");

    assert_ok(plait_event_await(copies, ended));
    assert_ok(plait_buffer_read(copies, work->total.buffer, 0, words, 4));
    assert_int_equal(words[0], work->job.grid.x);
    assert_ok(plait_device_close(copies));
}

TEST(a_wait_for_room_times_out_where_a_call_would_wait) {
    plait_buffer word = zeroed_buffer(4);
    assert_ok(plait_wait_for_room(device, 0));
    if (!device_is("cpu") && !device_is("reference")) return; // only these can be stopped
    long_work *work = long_work_create();
    for (int i = 0; i < 100; i++) assert_ok(plait_dispatch(device, &work->job));
    int fills = 0;
    for (; fills < 10000 && plait_wait_for_room(device, 0) == PLAIT_OK; fills++)
        assert_ok(plait_buffer_fill(device, word, 0, 1, 4));
    assert_in_range(fills, 300, 2000);
    assert_fails(plait_wait_for_room(device, 1000), PLAIT_ERROR_TIMEOUT, "the work ahead");
    assert_ok(plait_cancel(device));
    assert_ok(plait_wait_for_room(device, PLAIT_FOREVER));
    assert_int_equal(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED);
}

TEST(an_event_is_waited_for_without_the_work_after_it) {
    long_work *work = long_work_create();
    uint32_t total = 9;
    assert_ok(plait_buffer_read_queued(device, work->total.buffer, 0, &total, 4));
    plait_event before = record(device);
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_event_wait(device, before, PLAIT_FOREVER));
    assert_int_equal(total, 0);
    if (!device_is("webgpu")) assert_fails(plait_wait(device, 0), PLAIT_ERROR_TIMEOUT, "still running");
    assert_long_work_ended(work, 1);
    assert_ok(plait_event_free(device, before));
    assert_fails(plait_event_await(device, before), PLAIT_ERROR_HANDLE, "event handle");
}

TEST(the_first_use_of_a_buffer_on_a_queue_follows_its_creation) {
    plait_device *other = further_queue();
    long_work *work = long_work_create();
    int32_t words[100];
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_buffer_read(other, counted_buffer(100, 1, 1), 0, words, 400));
    assert_counted(words, 100, 1, 1);
    assert_ok(plait_device_close(other));
}

TEST(memory_that_one_queue_still_uses_is_not_given_to_another) {
    plait_device *other = further_queue();
    plait_buffer in = counted_buffer(100, 1, 1), out = zeroed_buffer(400), successor;
    plait_dispatch_desc job = {.kernel = kernel_of("negate"), BINDINGS({.buffer = in}, {.buffer = out})};
    long_work *work = long_work_create();
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_dispatch(device, &job));
    assert_ok(plait_buffer_free(other, in));
    assert_ok(plait_buffer_create(other, &(plait_buffer_desc){.size = 400}, &successor));
    assert_ok(plait_wait(other, PLAIT_FOREVER));
    assert_buffer_counted(out, 100, -1, -1);
    assert_ok(plait_device_close(other));
}

TEST(a_queue_keeps_its_device_open_and_its_work_outlives_it) {
    plait_device *first = device, *closed = further_queue();
    const char *name = device_info->name;
    plait_buffer buffer = zeroed_buffer(4);
    assert_ok(plait_dispatch(closed, JOB(.kernel = kernel_of("increment"), BINDINGS({.buffer = buffer}))));
    plait_event ended = record(closed);
    device = further_queue();
    assert_ok(plait_device_close(closed));
    assert_ok(plait_device_close(first));
    assert_fails(plait_wait(closed, 0), PLAIT_ERROR_HANDLE, "not open");
    assert_fails(plait_wait(first, 0), PLAIT_ERROR_HANDLE, "not open");
    assert_ok(plait_event_await(device, ended));
    assert_buffer_counted(buffer, 1, 1, 0);

    assert_ok(plait_device_open(name, &first));
    assert_ok(plait_buffer_free(first, buffer));
    assert_ok(plait_device_close(first));
}

TEST(the_ninth_queue_is_refused_and_a_closed_one_makes_room) {
    plait_device *queues[7], *ninth;
    for (size_t i = 0; i < COUNT_OF(queues); i++) queues[i] = further_queue();
    assert_fails(plait_queue_open(queues[0], NULL, &ninth), PLAIT_ERROR_LIMIT, "at most 8 queues");
    assert_ok(plait_device_close(queues[3]));
    queues[3] = further_queue();
    for (size_t i = 0; i < COUNT_OF(queues); i++) assert_ok(plait_device_close(queues[i]));
}

// The kernel is nearly all of the time that the host sees, on a busy machine too.
TEST(two_events_tell_the_time_of_the_dispatch_between_them) {
    long_work *work = long_work_create();
    uint64_t start = clock_now(), busy, backwards, idle;
    plait_event before = record(device);
    assert_ok(plait_dispatch(device, &work->job));
    plait_event after = record(device), later = record(device);
    if (!device_has(PLAIT_FEATURE_TIMING)) {
        assert_true(device_is("webgpu") || device_is("vulkan"));
        assert_fails(plait_event_elapsed(device, before, after, &busy), PLAIT_ERROR_UNSUPPORTED, "no clock");
        return;
    }
    assert_ok(plait_event_elapsed(device, before, after, &busy));
    uint64_t wall = clock_now() - start;
    assert_in_range(busy, wall / 4, wall + wall / 50);
    assert_ok(plait_event_elapsed(device, after, later, &idle));
    assert_ok(plait_event_elapsed(device, after, before, &backwards));
    assert_true(idle < busy / 2 && backwards == 0);
}

TEST(a_queue_runs_on_the_callers_stream_or_says_that_it_cannot) {
    plait_native native, adopted;
    plait_device *guest;
    assert_ok(plait_device_get_native(device, &native));
    if (!takes_callers_streams()) {
        assert_fails(plait_queue_open(device, &(plait_queue_desc){.stream = &native}, &guest), PLAIT_ERROR_UNSUPPORTED,
                     "stream");
        return;
    }
    long_work *work = long_work_create();
    assert_ok(plait_queue_open(device, &(plait_queue_desc){.stream = native.stream}, &guest));
    assert_ok(plait_device_get_native(guest, &adopted));
    assert_ptr_equal(adopted.stream, native.stream);
    assert_ok(plait_dispatch(guest, &work->job));
    assert_ok(plait_device_close(guest));
    assert_long_work_ended(work, 1);

    guest = further_queue();
    assert_ok(plait_device_get_native(guest, &adopted));
    assert_ptr_not_equal(adopted.stream, native.stream);
    assert_ok(plait_device_close(guest));
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queues_share_buffers_and_kernels_and_events_order_them),
        cmocka_unit_test(a_copy_overlaps_a_kernel_and_an_event_holds_it_back),
        cmocka_unit_test(a_wait_for_room_times_out_where_a_call_would_wait),
        cmocka_unit_test(an_event_is_waited_for_without_the_work_after_it),
        cmocka_unit_test(the_first_use_of_a_buffer_on_a_queue_follows_its_creation),
        cmocka_unit_test(memory_that_one_queue_still_uses_is_not_given_to_another),
        cmocka_unit_test(a_queue_keeps_its_device_open_and_its_work_outlives_it),
        cmocka_unit_test(the_ninth_queue_is_refused_and_a_closed_one_makes_room),
        cmocka_unit_test(two_events_tell_the_time_of_the_dispatch_between_them),
        cmocka_unit_test(a_queue_runs_on_the_callers_stream_or_says_that_it_cannot),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
