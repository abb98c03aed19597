// Memory over many rounds, at large sizes, and when it runs out. long_soak.c has more rounds.
#include "runtime/endurance.h"

TEST(rounds_of_allocate_run_and_free_keep_memory_flat) {
    endure_allocations(4000);
}

TEST(rounds_of_opening_and_closing_keep_memory_flat) {
    endure_openings(20);
    if (device_is("simulated")) assert_int_equal(simulated_objects(), 2); // the open device's stream and event
}

// Filling a real device would endanger the machine.
TEST(when_the_device_runs_out_the_pool_is_emptied_before_the_error) {
    if (!device_is("simulated")) return;
    plait_buffer buffer, pooled = zeroed_buffer(SIMULATED_MEMORY_BYTES / 8);
    zeroed_buffer(SIMULATED_MEMORY_BYTES / 4 * UINT64_C(3));
    assert_ok(plait_buffer_free(device, pooled));
    assert_int_equal(stats_now().buffer_pool.entries, 1);
    plait_buffer_desc desc = {.size = SIMULATED_MEMORY_BYTES / 16 * UINT64_C(3)};
    assert_ok(plait_buffer_create(device, &desc, &buffer));
    assert_int_equal(stats_now().buffer_pool.entries, 0);
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_DEVICE_MEMORY, "full");
    assert_buffer_counted(counted_buffer(4, 1, 1), 4, 1, 1);
}

static void check_last_word(uint64_t size) {
    plait_buffer buffer;
    plait_status status =
        plait_buffer_create(device, &(plait_buffer_desc){.size = size, .uninitialized = true}, &buffer);
    if (size > device_info->limits.max_buffer_bytes) {
        assert_fails(status, PLAIT_ERROR_LIMIT, "max_buffer_bytes");
        return;
    }
    assert_ok(status);
    uint32_t first = 5, last[] = {6, 7};
    assert_ok(plait_buffer_fill(device, buffer, 0, 0, 16));
    assert_ok(plait_buffer_write(device, buffer, size - 8, last, 8));
    plait_binding binding = {.buffer = buffer};
    plait_dispatch_desc job = {
        .kernel = kernel_of("last_word"), .bindings = &binding, .binding_count = 1, .grid = plait_groups(1, 1, 1)};
    assert_ok(plait_dispatch(device, &job));
    binding.range = plait_bytes(size - 8, 4);
    assert_ok(plait_dispatch(device, &job));
    assert_ok(plait_buffer_read_queued(device, buffer, 4, &first, 4));
    assert_ok(plait_buffer_read(device, buffer, size - 8, last, 8));
    assert_true(first == 0 && last[0] == 7 && last[1] == 7 + size / 4);
    assert_ok(plait_buffer_free(device, buffer));
}

TEST(a_buffer_past_128_mib_or_4_gib_works_to_its_last_word_or_its_limit_is_named) {
    check_last_word((128 << 20) + 8);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) // these would touch every page
    check_last_word((UINT64_C(4) << 30) + 8);
#endif
    check_last_word(UINT64_MAX - 3);
}

TEST(no_size_or_count_wraps) {
    plait_buffer buffer = zeroed_buffer(16);
    char byte;
    assert_fails(plait_buffer_read(device, buffer, UINT64_MAX, &byte, 2), PLAIT_ERROR_ARGUMENT, "end past");
    assert_fails(plait_buffer_fill(device, buffer, 8, 0, UINT64_MAX - 3), PLAIT_ERROR_ARGUMENT, "end past");
    plait_dispatch_desc job = {.kernel = kernel_of("last_word"),
                               BINDINGS({.output = &byte, .size = UINT64_C(4) << 32})};
    assert_fails(plait_run(device, &job), PLAIT_ERROR_LIMIT, "4294967296 elements");
}

// On a GPU these go through several threads, and their last chunk is a part of one.
TEST(large_transfers_of_ordinary_memory_are_exact) {
    enum { COUNT = (2 << 20) + 12345 };
    int32_t *in = counted(COUNT, 1, 3), *out = counted(COUNT + 1, 9, 0);
    plait_dispatch_desc job = {.kernel = kernel_of("last_word"),
                               .grid = plait_groups(1, 1, 1),
                               BINDINGS({.input = in, .output = out, .size = sizeof *in * COUNT})};
    assert_ok(plait_run(device, &job));
    assert_counted(out, COUNT - 1, 1, 3);
    assert_true(out[COUNT - 1] == in[COUNT - 1] + COUNT && out[COUNT] == 9);

    plait_buffer buffer = zeroed_buffer(sizeof *in * COUNT + 2);
    assert_ok(plait_buffer_write(device, buffer, 1, in, sizeof *in * COUNT));
    assert_ok(plait_buffer_read(device, buffer, 5, out, sizeof *in * (COUNT - 1)));
    assert_counted(out, COUNT - 1, 4, 3);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounds_of_allocate_run_and_free_keep_memory_flat),
        cmocka_unit_test(rounds_of_opening_and_closing_keep_memory_flat),
        cmocka_unit_test(when_the_device_runs_out_the_pool_is_emptied_before_the_error),
        cmocka_unit_test(a_buffer_past_128_mib_or_4_gib_works_to_its_last_word_or_its_limit_is_named),
        cmocka_unit_test(no_size_or_count_wraps),
        cmocka_unit_test(large_transfers_of_ordinary_memory_are_exact),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
