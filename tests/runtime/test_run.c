// The blocking call: host bytes in, host bytes out.
#include <string.h>
#include <sys/mman.h>

#include "runtime/suite.h"
#include "support/building.h"

// NOLINTNEXTLINE(readability-non-const-parameter): the check misses a write through an initialiser
static plait_status negate(plait_kernel kernel, const int32_t *in, int32_t *out, size_t count) {
    return plait_run(device, JOB(.kernel = kernel, BINDINGS(INPUT("a", in, count), OUTPUT("out", out, count))));
}

TEST(a_built_kernel_takes_and_gives_host_bytes_in_one_call) {
    plait_builder *b = new_builder(64);
    plait_place in = BINDING(.type = PLAIT_I32, .count = 5);
    plait_place out = BINDING(.type = PLAIT_I32, .count = 5, .binding = 1, .access = PLAIT_READ_WRITE);
    plait_value i = ID(GLOBAL);
    STORE(AT(out, i), OP(MUL, LOAD(AT(in, i)), I32(3)));
    int32_t got[5];
    assert_ok(RUN_KERNEL(device, &(plait_kernel_desc){.builder = b}, (plait_grid){0}, INPUT(NULL, counted(5, 1, 1), 5),
                         OUTPUT(NULL, got, 5)));
    assert_counted(got, 5, 3, 3);
    plait_builder_free(b);
}

TEST(several_outputs_come_back_and_each_only_in_its_range) {
    plait_kernel split = kernel_of("split");
    static const size_t counts[] = {100, 100000, 600000}; // each travels another way
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        size_t count = counts[i];
        int32_t *quotients = counted(4, -1, 0), *remainders = counted(count, -1, 0);
        plait_binding part = {.output = quotients, .size = count * 4, .range = plait_bytes(count * 4 - 16, 12)};
        assert_ok(plait_run(device, JOB(.kernel = split, BINDINGS(INPUT(NULL, counted(count, 7, 10), count), part,
                                                                  OUTPUT(NULL, remainders, count)))));
        assert_counted(quotients, 3, (int32_t)count - 4, 1);
        assert_int_equal(quotients[3], -1);
        assert_counted(remainders, count, 7, 0);
    }
}

TEST(no_output_and_outputs_that_overlap_are_errors) {
    int32_t words[8] = {0};
    assert_fails(plait_run(device, JOB(.kernel = kernel_of("negate"),
                                       BINDINGS(INPUT("a", words, 4), {.name = "out", .buffer = zeroed_buffer(16)}))),
                 PLAIT_ERROR_ARGUMENT, "no output");
    assert_fails(plait_run(device, JOB(.kernel = kernel_of("split"),
                                       BINDINGS(INPUT("a", words, 4), OUTPUT("quotients", words, 4),
                                                OUTPUT("remainders", words + 3, 4)))),
                 PLAIT_ERROR_ARGUMENT, "'remainders' overlaps that of 'quotients'");
    assert_fails(plait_dispatch(device, JOB(.kernel = kernel_of("increment"), BINDINGS(OUTPUT("counts", words, 4)))),
                 PLAIT_ERROR_ARGUMENT, "plait_run()");
    assert_int_equal(stats_now().launches, 0);
}

TEST(an_inferred_grid_is_right_for_2_elements_and_for_a_million) {
    plait_kernel kernel = kernel_of("negate");
    static const size_t counts[] = {0, 2, 64, 65, 1 << 20};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        int32_t *out = counted(counts[i] + 64, 9, 0);
        assert_ok(negate(kernel, counted(counts[i] + 1, 1, 1), out, counts[i]));
        assert_counted(out, counts[i], -1, -1);
        assert_counted(out + counts[i], 64, 9, 0);
    }
}

TEST(a_grid_of_zero_runs_nothing_and_a_given_one_is_obeyed) {
    int32_t *words = counted(4, 5, 0);
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS(IN_OUT("counts", words, 4))};
    job.grid = plait_groups(0, 0, 0);
    assert_ok(plait_run(device, &job));
    job.grid = plait_groups(4, 0, 1);
    assert_ok(plait_run(device, &job));
    assert_counted(words, 4, 5, 0);
    assert_int_equal(stats_now().launches, 0);
    job.grid = plait_groups(2, 1, 1);
    assert_ok(plait_run(device, &job));
    assert_memory_equal(words, ((int32_t[]){6, 6, 5, 5}), 16);
    job.grid = (plait_grid){.x = 2};
    assert_fails(plait_run(device, &job), PLAIT_ERROR_ARGUMENT, "plait_groups()");
}

TEST(a_grid_is_never_guessed_and_its_ids_fit_u32) {
    int32_t words[1] = {0};
    assert_fails(plait_run(device, JOB(.kernel = kernel_of("churn"), BINDINGS(OUTPUT("total", words, 1)))),
                 PLAIT_ERROR_ARGUMENT, "it uses atomics");
    assert_fails(plait_run(device, JOB(.kernel = kernel_of("negate"), .grid = plait_groups((1 << 26) + 1, 1, 1),
                                       BINDINGS(INPUT("a", words, 1), OUTPUT("out", words, 1)))),
                 PLAIT_ERROR_LIMIT, "past u32");
}

TEST(an_output_with_no_input_starts_at_zero_in_memory_that_was_used_before) {
    plait_kernel increment = kernel_of("increment");
    static const size_t counts[] = {10, 70000, 300000};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        size_t count = counts[i / 2];
        int32_t *words = counted(count, 40, 0);
        assert_ok(plait_run(device, JOB(.kernel = increment, BINDINGS(OUTPUT("counts", words, count)))));
        assert_counted(words, count, 1, 0);
    }
}

TEST(an_input_is_never_written_and_may_be_the_outputs_own_memory) {
    plait_kernel reverse = kernel_of("reverse");
    int32_t *words = counted(1000, 0, 1), *scratch = counted(1000, 5, 0), out[1000];
    assert_ok(negate(reverse, words, words, 1000));
    assert_counted(words, 1000, 999, -1);
    assert_ok(plait_run(
        device, JOB(.kernel = kernel_of("split"), BINDINGS(INPUT("a", words, 1000), INPUT("quotients", scratch, 1000),
                                                           OUTPUT("remainders", out, 1000)))));
    assert_counted(scratch, 1000, 5, 0);
}

TEST(host_memory_needs_no_alignment) {
    char in[17], out[19];
    memcpy(in + 1, counted(4, 1, 1), 16);
    plait_binding bindings[] = {{.input = in + 1, .size = 16}, {.output = out + 3, .size = 16}};
    assert_ok(plait_run(device, JOB(.kernel = kernel_of("negate"), .bindings = bindings, .binding_count = 2)));
    assert_memory_equal(out + 3, counted(4, -1, -1), 16);
}

TEST(a_warm_call_allocates_nothing_and_moves_each_byte_once) {
    enum { COUNT = 50000 };
    plait_kernel kernel = kernel_of("negate");
    int32_t *in = counted(COUNT, 1, 1), *out = counted(COUNT, 0, 0);
    assert_ok(negate(kernel, in, out, COUNT));
    plait_stats before = stats_now();
    assert_ok(negate(kernel, in, out, COUNT));
    plait_stats after = stats_now();
    assert_int_equal(after.host_allocations, before.host_allocations);
    assert_int_equal(after.bytes_uploaded - before.bytes_uploaded, COUNT * 4);
    assert_int_equal(after.bytes_downloaded - before.bytes_downloaded, COUNT * 4);
    assert_int_equal(after.launches - before.launches, 1);
    assert_int_equal(after.waits - before.waits, 1);
}

TEST(it_runs_after_queued_work_and_before_later_work) {
    plait_kernel kernel = kernel_of("negate"), increment = kernel_of("increment");
    plait_buffer buffer = counted_buffer(100, 0, 1);
    int32_t out[100];
    for (int round = 1; round <= 20; round++) {
        assert_ok(plait_dispatch(device, JOB(.kernel = increment, BINDINGS({.buffer = buffer}))));
        assert_ok(plait_run(device, JOB(.kernel = kernel, BINDINGS({.buffer = buffer}, OUTPUT(NULL, out, 100)))));
        assert_counted(out, 100, -round, -1);
    }
}

// The page is taken away, so a late write would end the program.
TEST(after_a_time_out_the_callers_memory_is_left_alone) {
    long_work *work = long_work_create();
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_fails(plait_run(device, JOB(.kernel = work->job.kernel, .grid = work->job.grid, .timeout_ns = MILLISECOND,
                                       BINDINGS({.output = page, .size = 4}))),
                 PLAIT_ERROR_TIMEOUT, "churn.wgsl");
    assert_int_equal(mprotect(page, 4096, PROT_NONE), 0);
    int32_t out[4];
    assert_ok(negate(kernel_of("negate"), counted(4, 1, 1), out, 4));
    assert_counted(out, 4, -1, -1);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    munmap(page, 4096);
}

TEST(the_time_out_covers_the_wait_for_earlier_work) {
    long_work *work = long_work_create();
    int32_t words[] = {1, 2};
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS(IN_OUT(NULL, words, 2)), .timeout_ns = 1000};
    assert_ok(plait_dispatch(device, &work->job));
    assert_fails(plait_run(device, &job), PLAIT_ERROR_TIMEOUT, "earlier work");
    assert_long_work_ended(work, 1);
    assert_counted(words, 2, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_kernel_takes_and_gives_host_bytes_in_one_call),
        cmocka_unit_test(several_outputs_come_back_and_each_only_in_its_range),
        cmocka_unit_test(no_output_and_outputs_that_overlap_are_errors),
        cmocka_unit_test(an_inferred_grid_is_right_for_2_elements_and_for_a_million),
        cmocka_unit_test(a_grid_of_zero_runs_nothing_and_a_given_one_is_obeyed),
        cmocka_unit_test(a_grid_is_never_guessed_and_its_ids_fit_u32),
        cmocka_unit_test(an_output_with_no_input_starts_at_zero_in_memory_that_was_used_before),
        cmocka_unit_test(an_input_is_never_written_and_may_be_the_outputs_own_memory),
        cmocka_unit_test(host_memory_needs_no_alignment),
        cmocka_unit_test(a_warm_call_allocates_nothing_and_moves_each_byte_once),
        cmocka_unit_test(it_runs_after_queued_work_and_before_later_work),
        cmocka_unit_test(after_a_time_out_the_callers_memory_is_left_alone),
        cmocka_unit_test(the_time_out_covers_the_wait_for_earlier_work),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
