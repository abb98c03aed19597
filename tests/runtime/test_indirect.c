// Grids that come from a buffer.
#include "runtime/suite.h"

static plait_buffer grid_of(uint32_t x, uint32_t y, uint32_t z) {
    plait_buffer buffer;
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = 16, .data = (uint32_t[]){9, x, y, z}}, &buffer));
    return buffer;
}

TEST(a_grid_can_come_from_an_earlier_kernel_with_no_wait) {
    plait_kernel increment = kernel_of("increment");
    plait_buffer grid = grid_of(0, 1, 1), counts = zeroed_buffer(40);
    for (int round = 0; round < 8; round++) {
        assert_ok(
            plait_dispatch(device, JOB(.kernel = increment, BINDINGS({.buffer = grid, .range = plait_bytes(4, 4)}))));
        assert_ok(plait_dispatch(
            device, JOB(.kernel = increment, BINDINGS({.buffer = counts}), .grid = plait_groups_in(grid, 4))));
    }
    assert_ok(plait_buffer_free(device, grid));
    assert_int_equal(stats_now().waits, 0);
    assert_buffer_counted(counts, 9, 8, -1);
}

TEST(each_workgroup_runs_once_with_its_own_ids_and_fresh_variables) {
    static const uint32_t grids[][3] = {{1, 1, 1},  {3, 2, 2},  {0, 4, 4},     {4, 4, 0},     {32, 1, 1},
                                        {1, 1, 67}, {5, 13, 3}, {70001, 1, 1}, {1, 66000, 1}, {29, 31, 23}};
    plait_kernel census = kernel_of("census");
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        uint32_t x = grids[i][0], y = grids[i][1], z = grids[i][2], count = x * y * z;
        if (count > 1000 && (device_is("reference") || device_is("simulated"))) continue; // no limit there to pass
        uint32_t *cells = ARENA_NEW(&test_memory, uint32_t, count + 1);
        assert_ok(plait_run(device, JOB(.kernel = census, BINDINGS(OUTPUT(NULL, cells, count + 1)),
                                        .grid = plait_groups_in(grid_of(x, y, z), 4))));
        for (uint32_t cell = 0; cell < count; cell++)
            assert_int_equal(cells[cell],
                             6 + 10 * (cell % x * 2 + 1 + 3 * (cell / x % y * 3 + 2) + 7 * (cell / x / y) + z));
        assert_int_equal(cells[count], 0);
    }
}

TEST(a_kernel_may_write_its_own_grid_and_take_uniforms_and_overlaps_as_ever) {
    plait_buffer buffer = counted_buffer(6400, 1, 0);
    int32_t params[] = {3, 1};
    assert_ok(plait_buffer_write(device, buffer, 0, (int32_t[]){100}, 4));
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel_of("scale"), .grid = plait_groups_in(buffer, 0),
                                         BINDINGS(INPUT(NULL, params, 2), {.buffer = buffer}))));
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel_of("reverse"), .grid = plait_groups_in(grid_of(100, 1, 1), 4),
                                         BINDINGS({.buffer = buffer}, {.buffer = buffer}))));
    assert_buffer_counted(buffer, 6399, 4, 0);
}

TEST(a_barrier_that_some_invocations_skip_gives_the_right_answer_or_is_refused) {
    enum { GROUPS = 100, COUNT = 40 * GROUPS };
    plait_kernel_desc source = source_of("early_return");
    int32_t *out = counted(COUNT, 0, 0);
    plait_dispatch_desc job = {
        .source = &source, BINDINGS(OUTPUT(NULL, out, COUNT)), .grid = plait_groups_in(grid_of(GROUPS, 1, 1), 4)};
    assert_ok(plait_run(device, &job));
    assert_counted(out, COUNT, 0, 1);
    source.entry = "leaves";
    if (device_is_host()) {
        assert_ok(plait_run(device, &job));
        assert_counted(out, COUNT, 0, 1);
    } else {
        assert_fails(plait_run(device, &job), PLAIT_ERROR_UNSUPPORTED, "uniform control flow");
    }
}

TEST(a_warm_indirect_dispatch_compiles_and_allocates_nothing) {
    plait_buffer counts = zeroed_buffer(8);
    plait_dispatch_desc job = {
        .kernel = kernel_of("increment"), BINDINGS({.buffer = counts}), .grid = plait_groups_in(grid_of(2, 1, 1), 4)};
    assert_ok(plait_dispatch(device, &job));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    plait_stats before = stats_now();
    assert_ok(plait_dispatch(device, &job));
    assert_true(stats_now().compiles == before.compiles && stats_now().host_allocations == before.host_allocations);
    assert_buffer_counted(counts, 2, 2, 0);
}

TEST(ids_past_u32_run_nothing_and_are_reported_once) {
    plait_buffer out = counted_buffer(4, 5, 0);
    int32_t words[] = {1, 2, 3, 4};
    plait_dispatch_desc job = {.kernel = kernel_of("negate"),
                               BINDINGS(INPUT(NULL, words, 4), {.buffer = out}),
                               .grid = plait_groups_in(grid_of((1 << 26) + 1, 1, 1), 4)};
    assert_ok(plait_dispatch(device, &job));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_LIMIT, "negate.wgsl (main): 67108865 workgroups of 64");
    assert_buffer_counted(out, 4, 5, 0);
    job.bindings = (plait_binding[]){{.buffer = out}, OUTPUT(NULL, words, 4)};
    assert_fails(plait_run(device, &job), PLAIT_ERROR_LIMIT, "past u32");
    assert_counted(words, 4, 1, 1);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
}

TEST(a_grid_outside_its_buffer_is_refused) {
    plait_buffer grid = grid_of(1, 1, 1);
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS({.buffer = zeroed_buffer(4)})};
    job.grid = plait_groups_in(grid, 8);
    assert_fails(plait_dispatch(device, &job), PLAIT_ERROR_ARGUMENT, "the grid: 12 bytes at offset 8");
    job.grid.offset = 2;
    assert_fails(plait_dispatch(device, &job), PLAIT_ERROR_ARGUMENT, "multiple of 4");
    job.grid.x = 1;
    assert_fails(plait_dispatch(device, &job), PLAIT_ERROR_ARGUMENT, "both counts and a buffer");
    assert_ok(plait_buffer_free(device, grid));
    job.grid = plait_groups_in(grid, 4);
    assert_fails(plait_dispatch(device, &job), PLAIT_ERROR_HANDLE, "the grid");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_can_come_from_an_earlier_kernel_with_no_wait),
        cmocka_unit_test(each_workgroup_runs_once_with_its_own_ids_and_fresh_variables),
        cmocka_unit_test(a_kernel_may_write_its_own_grid_and_take_uniforms_and_overlaps_as_ever),
        cmocka_unit_test(a_barrier_that_some_invocations_skip_gives_the_right_answer_or_is_refused),
        cmocka_unit_test(a_warm_indirect_dispatch_compiles_and_allocates_nothing),
        cmocka_unit_test(ids_past_u32_run_nothing_and_are_reported_once),
        cmocka_unit_test(a_grid_outside_its_buffer_is_refused),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
