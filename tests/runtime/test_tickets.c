// Runs that return before they end, and batches of runs.
#include <string.h>
#include <sys/mman.h>

#include "runtime/suite.h"

// NOLINTNEXTLINE(readability-non-const-parameter): the check misses a write through an initialiser
static plait_dispatch_desc negation(plait_kernel kernel, const int32_t *in, int32_t *out, size_t count) {
    plait_binding *bindings = ARENA_NEW(&test_memory, plait_binding, 2);
    bindings[0] = (plait_binding)INPUT("a", in, count);
    bindings[1] = (plait_binding)OUTPUT("out", out, count);
    return (plait_dispatch_desc){.kernel = kernel, .bindings = bindings, .binding_count = 2};
}

static plait_ticket start(plait_dispatch_desc job) {
    plait_ticket ticket;
    assert_ok(plait_run_async(device, &job, &ticket));
    return ticket;
}

static plait_ticket start_long_work(const long_work *work, void *out_total) {
    return start(*JOB(.kernel = work->job.kernel, .grid = work->job.grid, BINDINGS({.output = out_total, .size = 4})));
}

// Tickets

TEST(a_ticket_comes_before_the_work_ends_and_can_be_polled_and_awaited) {
    long_work *work = long_work_create();
    uint32_t total = 7;
    plait_ticket ticket = start_long_work(work, &total);
    assert_fails(plait_ticket_wait(device, ticket, 0), PLAIT_ERROR_TIMEOUT, "still running");
    assert_fails(plait_ticket_wait(device, ticket, MILLISECOND), PLAIT_ERROR_TIMEOUT, "still running");
    assert_int_equal(total, 7);
    assert_ok(plait_ticket_wait(device, ticket, UINT64_C(60000) * MILLISECOND));
    assert_int_equal(total, work->job.grid.x);

    total = 7;
    assert_ok(plait_ticket_wait(device, ticket, 0));
    assert_int_equal(total, 7);
    assert_ok(plait_ticket_free(device, ticket));
    assert_fails(plait_ticket_wait(device, ticket, 0), PLAIT_ERROR_HANDLE, "ticket");
    assert_fails(plait_ticket_free(device, ticket), PLAIT_ERROR_HANDLE, "ticket");
}

TEST(tickets_of_any_size_complete_in_any_order) {
    static const size_t counts[] = {0, 3, 70000, 300000, 1000};
    plait_kernel negate = kernel_of("negate");
    plait_ticket tickets[COUNT_OF(counts)];
    int32_t *outs[COUNT_OF(counts)];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int32_t *in = counted(counts[i] + 1, (int32_t)i, 1);
        outs[i] = counted(counts[i] + 1, 9, 0);
        tickets[i] = start(negation(negate, in, outs[i], counts[i]));
        memset(in, 0, counts[i] * 4);
    }
    assert_ok(plait_kernel_free(device, negate));
    for (size_t i = COUNT_OF(counts); i-- > 0;) {
        assert_ok(plait_ticket_wait(device, tickets[i], PLAIT_FOREVER));
        assert_counted(outs[i], counts[i], -(int32_t)i, -1);
        assert_int_equal(outs[i][counts[i]], 9);
    }
}

TEST(a_ticket_runs_in_order_with_the_queues_other_work) {
    plait_buffer buffer = counted_buffer(100, 0, 1);
    plait_dispatch_desc increment = {.kernel = kernel_of("increment"), BINDINGS({.buffer = buffer})};
    int32_t out[100];
    assert_ok(plait_dispatch(device, &increment));
    plait_ticket ticket =
        start(*JOB(.kernel = kernel_of("negate"), BINDINGS({.buffer = buffer}, OUTPUT(NULL, out, 100))));
    assert_ok(plait_dispatch(device, &increment));
    assert_ok(plait_buffer_free(device, buffer));
    assert_ok(plait_ticket_wait(device, ticket, PLAIT_FOREVER));
    assert_counted(out, 100, -1, -1);
}

TEST(a_ticket_that_has_ended_is_collected_while_later_work_runs) {
    if (vulkan_is("discrete")) skip(); // its queues only pretend to run side by side
    enum { COUNT = 300000 };
    long_work *work = long_work_create();
    int32_t *out = counted(COUNT, 9, 0);
    plait_dispatch_desc job = {.kernel = kernel_of("last_word"),
                               .grid = plait_groups(1, 1, 1),
                               BINDINGS({.input = counted(COUNT, 0, 0),
                                         .output = out,
                                         .size = sizeof *out * COUNT,
                                         .range = plait_bytes(4, sizeof *out * (COUNT - 1))})};
    plait_ticket ticket = start(job);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_ticket_wait(device, ticket, 0));
    assert_fails(plait_wait(device, 0), PLAIT_ERROR_TIMEOUT, "still running");
    assert_counted(out, COUNT - 2, 0, 0);
    assert_true(out[COUNT - 2] == COUNT && out[COUNT - 1] == 9);
    assert_long_work_ended(work, 1);
}

TEST(a_warm_ticket_moves_each_byte_once_and_takes_no_more_memory) {
    enum { COUNT = 300000 };
    plait_dispatch_desc job = negation(kernel_of("negate"), counted(COUNT, 0, 1), counted(COUNT, 0, 0), COUNT);
    plait_stats stats[2];
    for (int round = 0; round < 2; round++) {
        plait_ticket ticket = start(job);
        assert_ok(plait_ticket_wait(device, ticket, PLAIT_FOREVER));
        assert_ok(plait_ticket_free(device, ticket));
        stats[round] = stats_now();
    }
    assert_int_equal(stats[1].buffer_pool.misses, stats[0].buffer_pool.misses);
    assert_int_equal(stats[1].buffer_pool.entries,
                     device_is("webgpu") || vulkan_is("least") ? 3 : 2); // there the output is staged
    assert_true(stats[1].bytes_uploaded == UINT64_C(8) * COUNT && stats[1].bytes_downloaded == UINT64_C(8) * COUNT);
    assert_int_equal(stats[1].tickets, 0);
}

// The page is taken away, so a late write would end the program.
TEST(a_dropped_ticket_leaves_the_callers_memory_alone) {
    long_work *work = long_work_create();
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ok(plait_ticket_free(device, start_long_work(work, page)));
    assert_int_equal(munmap(page, 4096), 0);
    assert_fails(plait_wait(device, 0), PLAIT_ERROR_TIMEOUT, "still running");
    int32_t out[1];
    assert_ok(plait_ticket_wait(device, start(negation(kernel_of("negate"), counted(1, 4, 0), out, 1)), PLAIT_FOREVER));
    assert_int_equal(out[0], -4);
}

TEST(a_bad_job_gives_no_ticket) {
    plait_ticket ticket;
    int32_t words[1];
    plait_dispatch_desc job = {.kernel = kernel_of("negate"), BINDINGS(OUTPUT("out", words, 1))};
    assert_fails(plait_run_async(device, &job, &ticket), PLAIT_ERROR_ARGUMENT, "'a' is missing");
    job.timeout_ns = 1;
    assert_fails(plait_run_async(device, &job, &ticket), PLAIT_ERROR_ARGUMENT, "plait_ticket_wait()");
    assert_true(ticket.id == 0 && stats_now().tickets == 0);
}

// Only the host's devices can be made to fail at will.
TEST(a_failure_spoils_the_tickets_under_way_though_another_wait_reported_it) {
    if (!device_has(PLAIT_FEATURE_CANCEL)) return;
    plait_kernel negate = kernel_of("negate");
    int32_t in[] = {1}, before[] = {9}, after[] = {9};
    plait_ticket ended = start(negation(negate, in, before, 1));
    plait_event event;
    assert_ok(plait_event_record(device, &event));
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel_of("endless"), BINDINGS({.buffer = zeroed_buffer(4)}))));
    plait_ticket spoiled = start(negation(negate, in, after, 1));
    assert_ok(plait_event_wait(device, event, PLAIT_FOREVER));
    assert_ok(plait_cancel(device));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    for (int round = 0; round < 2; round++)
        assert_fails(plait_ticket_wait(device, spoiled, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED, "endless.wgsl");
    assert_ok(plait_ticket_wait(device, ended, PLAIT_FOREVER));
    assert_true(before[0] == -1 && after[0] == 9);
}

// Batches

TEST(a_batch_is_one_wait_and_each_job_has_its_own_result) {
    enum { JOBS = 700 }; // past how far a queue may run ahead
    plait_kernel negate = kernel_of("negate");
    plait_dispatch_desc *jobs = ARENA_NEW(&test_memory, plait_dispatch_desc, JOBS);
    for (int32_t i = 0; i < JOBS; i++) {
        size_t count = i == 50 ? 300000 : i == 60 ? 70000 : (size_t)i % 70;
        jobs[i] = negation(negate, counted(count + 1, i, 2), counted(count + 1, 9, 0), count);
    }
    assert_ok(plait_run_batch(device, &(plait_batch_desc){.jobs = jobs, .job_count = JOBS}));
    assert_int_equal(stats_now().waits, 1);
    for (int32_t i = 0; i < JOBS; i++) {
        const plait_binding *out = &jobs[i].bindings[1];
        assert_counted(out->output, out->size / 4, -i, -2);
        assert_int_equal(((int32_t *)out->output)[out->size / 4], 9);
    }
    assert_ok(plait_run_batch(device, &(plait_batch_desc){0}));
}

TEST(jobs_run_in_order_and_read_their_inputs_before_any_output_is_written) {
    plait_kernel increment = kernel_of("increment"), split = kernel_of("split");
    plait_buffer passed = zeroed_buffer(8);
    int32_t first[] = {5, 6}, second[2], fresh[] = {8, 8}, last[2], remainder;
    plait_dispatch_desc jobs[] = {
        {.kernel = increment, BINDINGS(IN_OUT(NULL, first, 2))},
        negation(kernel_of("negate"), first, second, 2),
        {.kernel = increment, BINDINGS(OUTPUT(NULL, fresh, 2))},
        {.kernel = split,
         BINDINGS(INPUT(NULL, counted(2, 31, 11), 2), {.buffer = passed},
                  {.output = &remainder, .size = 8, .range = plait_bytes(4, 4)})},
        {.kernel = kernel_of("negate"), BINDINGS({.buffer = passed}, OUTPUT(NULL, last, 2))},
    };
    assert_ok(plait_run_batch(device, &(plait_batch_desc){.jobs = jobs, .job_count = COUNT_OF(jobs)}));
    assert_counted(first, 2, 6, 1);
    assert_counted(second, 2, -5, -1);
    assert_counted(fresh, 2, 1, 0);
    assert_counted(last, 2, -3, -1);
    assert_int_equal(remainder, 2);
}

static void keep_message(size_t job, const char *message, void *messages) {
    ((const char **)messages)[job] = arena_copy_string(&test_memory, message);
}

TEST(a_bad_job_does_not_spoil_the_others) {
    plait_kernel negate = kernel_of("negate");
    int32_t in[] = {1}, outs[6] = {0};
    plait_dispatch_desc jobs[6];
    for (int i = 0; i < 6; i++) jobs[i] = negation(negate, in, &outs[i], 1);
    jobs[1].grid = plait_groups_in(counted_buffer(3, INT32_MAX, 0), 0);
    jobs[2].binding_count = 1;
    jobs[4].kernel.id = 0;
    jobs[4].source = &(plait_kernel_desc){.wgsl = "fn (", .name = "bad.wgsl"};
    plait_status statuses[6], expected[6] = {[1] = PLAIT_ERROR_LIMIT, PLAIT_ERROR_ARGUMENT, [4] = PLAIT_ERROR_SYNTAX};
    const char *messages[6] = {0};
    plait_batch_desc batch = {
        .jobs = jobs, .job_count = 6, .statuses = statuses, .on_failure = keep_message, .user = messages};
    assert_fails(plait_run_batch(device, &batch), PLAIT_ERROR_LIMIT, "job 1 of the batch");
    for (int i = 0; i < 6; i++) {
        assert_int_equal(statuses[i], expected[i]);
        assert_int_equal(outs[i], expected[i] ? 0 : -1);
        assert_int_equal(messages[i] != NULL, expected[i] != PLAIT_OK);
    }
    assert_contains(messages[2], "'out' is missing");
    assert_contains(messages[4], "bad.wgsl:1:");
    assert_ok(plait_wait(device, PLAIT_FOREVER));
}

TEST(a_batch_that_times_out_says_so_for_each_job_and_writes_nothing) {
    long_work *work = long_work_create();
    int32_t in[] = {1}, outs[] = {9, 9};
    plait_dispatch_desc jobs[] = {
        negation(kernel_of("negate"), in, outs, 1),
        {.kernel = work->job.kernel, .grid = work->job.grid, BINDINGS(OUTPUT(NULL, outs + 1, 1))}};
    plait_status statuses[2];
    plait_batch_desc batch = {.jobs = jobs, .job_count = 2, .statuses = statuses, .timeout_ns = MILLISECOND};
    assert_fails(plait_run_batch(device, &batch), PLAIT_ERROR_TIMEOUT, "did not end");
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_true(statuses[0] == PLAIT_ERROR_TIMEOUT && statuses[1] == PLAIT_ERROR_TIMEOUT);
    assert_counted(outs, 2, 9, 0);
}

// The device is not locked, or this would hang.
static bool gives_up_the_second_time(void *count) {
    plait_stats stats;
    assert_ok(plait_device_get_stats(device, &stats));
    return ++*(int *)count == 2;
}

TEST(a_wait_and_a_batch_end_when_their_caller_gives_up) {
    enum { RUNS = 4 };
    long_work *work = long_work_create();
    uint32_t totals[RUNS] = {0};
    plait_dispatch_desc jobs[RUNS];
    for (int i = 0; i < RUNS; i++) {
        plait_binding *total = ARENA_NEW(&test_memory, plait_binding, 1);
        *total = (plait_binding){.output = totals + i, .size = 4};
        jobs[i] = (plait_dispatch_desc){
            .kernel = work->job.kernel, .grid = work->job.grid, .bindings = total, .binding_count = 1};
    }
    int count = 1;
    plait_batch_desc batch = {jobs, RUNS, .gives_up = gives_up_the_second_time, .user = &count};
    assert_fails(plait_run_batch(device, &batch), PLAIT_ERROR_TIMEOUT, "given up by `gives_up`, and runs on");
    count = 1;
    assert_fails(plait_run_batch(device, &batch), PLAIT_ERROR_TIMEOUT, "given up by `gives_up`, and did not start");
    count = 0;
    assert_fails(plait_wait_unless(device, PLAIT_FOREVER, gives_up_the_second_time, &count), PLAIT_ERROR_TIMEOUT,
                 "given up");
    assert_fails(plait_wait_unless(device, 0, gives_up_the_second_time, &count), PLAIT_ERROR_TIMEOUT, "still running");
    assert_int_equal(count, 2);
    assert_ok(plait_wait_unless(device, PLAIT_FOREVER, gives_up_the_second_time, &count));
    assert_counted((int32_t *)totals, RUNS, 0, 0);
}

static bool gives_up_at_once(void *count) {
    return ++*(int *)count;
}

TEST(the_waits_for_a_ticket_an_event_and_room_end_when_their_caller_gives_up) {
    if (!device_is("cpu") && !device_is("reference")) return; // only these can be stopped
    long_work *work = long_work_create();
    for (int i = 0; i < 100; i++) assert_ok(plait_dispatch(device, &work->job));
    uint32_t total = 0;
    plait_dispatch_desc job = {.kernel = work->job.kernel,
                               .grid = work->job.grid,
                               .bindings = &(plait_binding){.output = &total, .size = 4},
                               .binding_count = 1};
    plait_ticket ticket;
    plait_event event;
    assert_ok(plait_run_async(device, &job, &ticket));
    assert_ok(plait_event_record(device, &event));
    plait_buffer word = zeroed_buffer(4);
    while (plait_wait_for_room(device, 0) == PLAIT_OK) assert_ok(plait_buffer_fill(device, word, 0, 1, 4));

    int count = 0;
    assert_fails(plait_ticket_wait_unless(device, ticket, PLAIT_FOREVER, gives_up_at_once, &count), PLAIT_ERROR_TIMEOUT,
                 "the ticket's work was given up");
    assert_fails(plait_event_wait_unless(device, event, PLAIT_FOREVER, gives_up_at_once, &count), PLAIT_ERROR_TIMEOUT,
                 "before the event was given up");
    assert_fails(plait_wait_for_room_unless(device, PLAIT_FOREVER, gives_up_at_once, &count), PLAIT_ERROR_TIMEOUT,
                 "the work ahead was given up");
    assert_int_equal(count, 3);

    assert_ok(plait_cancel(device));
    assert_int_equal(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_CANCELLED);
    assert_ok(plait_ticket_free(device, ticket));
    assert_ok(plait_event_free(device, event));
}

static bool closes_the_queue(void *queue) {
    assert_ok(plait_device_close(queue));
    return false;
}

TEST(a_wait_that_asks_its_caller_ends_when_its_queue_is_closed) {
    long_work *work = long_work_create();
    plait_device *queue;
    assert_ok(plait_queue_open(device, NULL, &queue));
    for (int i = 0; i < 2; i++) assert_ok(plait_dispatch(queue, &work->job));
    plait_event ended;
    assert_ok(plait_event_record(queue, &ended));
    assert_fails(plait_wait_unless(queue, PLAIT_FOREVER, closes_the_queue, queue), PLAIT_ERROR_HANDLE, "was closed");
    assert_ok(plait_event_wait(device, ended, PLAIT_FOREVER));
    assert_ok(plait_event_free(device, ended));
    assert_long_work_ended(work, 2);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ticket_comes_before_the_work_ends_and_can_be_polled_and_awaited),
        cmocka_unit_test(tickets_of_any_size_complete_in_any_order),
        cmocka_unit_test(a_ticket_runs_in_order_with_the_queues_other_work),
        cmocka_unit_test(a_ticket_that_has_ended_is_collected_while_later_work_runs),
        cmocka_unit_test(a_warm_ticket_moves_each_byte_once_and_takes_no_more_memory),
        cmocka_unit_test(a_dropped_ticket_leaves_the_callers_memory_alone),
        cmocka_unit_test(a_bad_job_gives_no_ticket),
        cmocka_unit_test(a_failure_spoils_the_tickets_under_way_though_another_wait_reported_it),
        cmocka_unit_test(a_batch_is_one_wait_and_each_job_has_its_own_result),
        cmocka_unit_test(jobs_run_in_order_and_read_their_inputs_before_any_output_is_written),
        cmocka_unit_test(a_bad_job_does_not_spoil_the_others),
        cmocka_unit_test(a_batch_that_times_out_says_so_for_each_job_and_writes_nothing),
        cmocka_unit_test(a_wait_and_a_batch_end_when_their_caller_gives_up),
        cmocka_unit_test(the_waits_for_a_ticket_an_event_and_room_end_when_their_caller_gives_up),
        cmocka_unit_test(a_wait_that_asks_its_caller_ends_when_its_queue_is_closed),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
