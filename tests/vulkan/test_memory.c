// Sub-allocation, and the ways that bytes take between the host and the device.
#include "backends/vulkan/adapter.h"
#include "vulkan/on_vulkan.h"

static plait_buffer filled_buffer(uint64_t size, uint8_t byte) {
    plait_buffer buffer;
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){size, .uninitialized = true}, &buffer));
    assert_ok(plait_buffer_fill(device, buffer, 0, byte, size));
    return buffer;
}

static void assert_ends_hold(plait_buffer buffer, uint64_t size, uint8_t byte) {
    uint8_t first, last;
    assert_ok(plait_buffer_read_queued(device, buffer, 0, &first, 1));
    assert_ok(plait_buffer_read(device, buffer, size - 1, &last, 1));
    assert_true(first == byte && last == byte);
}

static void trim(void) {
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_ok(plait_trim(device));
}

TEST(more_buffers_than_vulkan_has_allocations_take_a_few_and_give_them_back) {
    enum { BUFFERS = 6000 };
    plait_buffer *buffers = ARENA_NEW(&test_memory, plait_buffer, BUFFERS);
    trim();
    int64_t before = controls()->allocations;
    for (uint64_t i = 0; i < BUFFERS; i++)
        assert_ok(plait_buffer_create(device, &(plait_buffer_desc){1 + i * 7, .uninitialized = true}, &buffers[i]));
    assert_in_range(controls()->allocations, before + 1, before + 10);
    for (size_t i = 0; i < BUFFERS; i++) assert_ok(plait_buffer_free(device, buffers[i * 7 % BUFFERS]));
    trim();
    assert_int_equal(controls()->allocations, before);
}

TEST(trimming_gives_back_the_command_buffers_of_a_queue_only_when_it_is_idle) {
    plait_buffer buffer = filled_buffer(4096, 1);
    trim();
    int64_t idle = controls()->objects;
    assert_ok(plait_buffer_fill(device, buffer, 0, 2, 4096));
    assert_ok(plait_trim(device));
    assert_ok(plait_buffer_fill(device, buffer, 0, 3, 2048));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_true(controls()->objects > idle);
    trim();
    assert_int_equal(controls()->objects, idle);
    assert_ends_hold(buffer, 2048, 3);
    uint8_t last;
    assert_ok(plait_buffer_read(device, buffer, 4095, &last, 1));
    assert_int_equal(last, 2);
}

TEST(buffers_that_come_and_go_never_overlap_and_reuse_the_gaps) {
    enum { LIVE = 40, LARGEST = 1 << 19 };
    plait_buffer buffers[LIVE] = {0};
    uint64_t sizes[LIVE] = {0}, seed = 3;
    for (int round = 0; round < 500; round++) {
        uint8_t at = test_random(&seed) % LIVE;
        if (sizes[at]) {
            assert_ends_hold(buffers[at], sizes[at], at);
            assert_ok(plait_buffer_free(device, buffers[at]));
            trim();
        }
        sizes[at] = 1 + test_random(&seed) % (LARGEST >> test_random(&seed) % 8);
        buffers[at] = filled_buffer(sizes[at], at);
    }
    assert_in_range(controls()->allocated_bytes, 1, LIVE * LARGEST);
}

// Only the words around the seams between its allocations are touched.
TEST(a_buffer_past_the_largest_allocation_works_where_the_driver_binds_sparsely) {
    const vulkan_adapter *adapter;
    assert_ok(vulkan_adapters_list(&adapter, &(uint32_t){0}));
    uint64_t size = adapter->max_allocation_bytes + (1 << 20);
    plait_buffer buffer;
    plait_buffer_desc desc = {size, .uninitialized = true};
    if (size > device_info->limits.max_buffer_bytes) {
        assert_int_equal(adapter->max_sparse_bytes, 0);
        return assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_LIMIT, "max_buffer_bytes");
    }
    assert_ok(plait_buffer_create(device, &desc, &buffer));
    plait_kernel increment = kernel_of("increment");
    for (uint64_t seam = 1 << 30; seam < size; seam += 1 << 30) {
        int32_t words[4];
        assert_ok(plait_buffer_write(device, buffer, seam - 8, counted(4, 5, 1), 16));
        assert_ok(plait_dispatch(
            device, JOB(.kernel = increment, BINDINGS({.buffer = buffer, .range = plait_bytes(seam - 8, 16)}))));
        assert_ok(plait_buffer_read(device, buffer, seam - 8, words, 16));
        assert_counted(words, 4, 6, 1);
    }
    desc.memory = PLAIT_MEMORY_PINNED;
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_LIMIT, "maxMemoryAllocationSize");
}

TEST(fills_and_copies_of_every_alignment_are_exact) {
    enum { ROW = 32, CASES = 4 * 4 * 12 };
    uint8_t expected[CASES][ROW], got[CASES][ROW], source[ROW];
    for (int i = 0; i < ROW; i++) source[i] = (uint8_t)(100 + i);
    plait_buffer to = filled_buffer(sizeof got, 9), from = zeroed_buffer(ROW);
    assert_ok(plait_buffer_write(device, from, 0, source, ROW));
    memset(expected, 9, sizeof expected);
    for (uint64_t i = 0; i < CASES; i++) {
        uint64_t offset = i % 4, from_offset = i / 4 % 4, size = 1 + i / 16;
        assert_ok(plait_buffer_fill(device, to, i * ROW + offset, (uint8_t)(64 + i), size));
        assert_ok(plait_buffer_copy(device, to, i * ROW + 16 + offset, from, from_offset, size));
        memset(expected[i] + offset, (int)(64 + i), size);
        memcpy(expected[i] + 16 + offset, source + from_offset, size);
    }
    assert_ok(plait_buffer_read(device, to, 0, got, sizeof got));
    assert_memory_equal(got, expected, sizeof got);
}

TEST(a_host_visible_buffer_is_mapped_and_never_copied) {
    plait_buffer buffer;
    plait_mapping mapping;
    plait_kernel increment = kernel_of("increment");
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){8, .memory = PLAIT_MEMORY_HOST_VISIBLE}, &buffer));
    const vulkan_counts *counts = start_counting();
    for (int32_t round = 0; round < 3; round++) {
        assert_ok(plait_buffer_map(device, buffer, PLAIT_MAP_READ_WRITE, &mapping));
        int32_t *words = mapping.data;
        assert_true(words[0] == round && words[1] == 11 * round);
        words[1] += 10;
        assert_ok(plait_buffer_unmap(device, buffer));
        assert_ok(plait_dispatch(device, JOB(.kernel = increment, BINDINGS({.buffer = buffer}))));
    }
    assert_true(counts->copies == 0 && stats_now().bytes_downloaded == 0 && stats_now().bytes_uploaded == 0);
}

TEST(a_long_transfer_takes_the_way_that_suits_the_devices_memory_and_queues) {
    enum { COUNT = (7 << 17) + 3, CHUNKS = 4 };
    int32_t *in = counted(COUNT, 5, 3), *out = counted(COUNT, 0, 0);
    plait_buffer buffer = zeroed_buffer(sizeof *in * COUNT + 1);
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_buffer_write(device, buffer, 1, in, sizeof *in * COUNT));
    assert_ok(plait_buffer_read(device, buffer, 1, out, sizeof *in * COUNT));
    assert_counted(out, COUNT, 5, 3);
    if (device_info->is_gpu) return; // of whose memory the test knows nothing
    assert_int_equal(counts->copies, vulkan_is("least") || vulkan_is("discrete") ? 2 * CHUNKS : 0);
    assert_int_equal(counts->transfer_submissions, vulkan_is("discrete") ? 2 * CHUNKS : 0);
    assert_int_equal(counts->flushes, vulkan_is("least") ? CHUNKS : 0);
    assert_int_equal(counts->invalidations, counts->flushes);
}

// On a discrete GPU the read goes to another queue, and the stand-in checks the waits between the two.
TEST(a_long_queued_read_keeps_its_place_between_kernels) {
    enum { COUNT = 1 << 19 };
    long_work *work = long_work_create();
    plait_kernel negate = kernel_of("negate");
    plait_buffer x = counted_buffer(COUNT, 1, 1), y = zeroed_buffer(sizeof(int32_t) * COUNT);
    int32_t *between = counted(COUNT, 0, 0);
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_dispatch(device, &work->job));
    run_between(negate, x, y);
    assert_ok(plait_buffer_read_queued(device, y, 0, between, sizeof *between * COUNT));
    run_between(negate, y, y);
    assert_buffer_counted(y, 100, 1, 1);
    assert_counted(between, COUNT, -1, -1);
    if (!device_info->is_gpu) assert_int_equal(counts->transfer_submissions, vulkan_is("discrete"));
}

TEST(a_long_copy_goes_to_a_transfer_queue_only_if_it_crosses_the_bus) {
    enum { COUNT = 1 << 19, SIZE = 4 * COUNT };
    plait_buffer pinned, first = counted_buffer(COUNT, 1, 1), second = zeroed_buffer(SIZE), third = zeroed_buffer(SIZE);
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){SIZE, .memory = PLAIT_MEMORY_PINNED}, &pinned));
    const vulkan_counts *counts = start_counting();
    assert_ok(plait_buffer_copy(device, pinned, 0, first, 0, SIZE));
    assert_ok(plait_buffer_copy(device, second, 0, pinned, 0, SIZE));
    assert_ok(plait_buffer_copy(device, third, 0, second, 0, SIZE));
    assert_int_equal(counts->transfer_submissions, vulkan_is("discrete") ? 2 : 0);
    assert_buffer_counted(third, COUNT, 1, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_buffers_than_vulkan_has_allocations_take_a_few_and_give_them_back),
        cmocka_unit_test(trimming_gives_back_the_command_buffers_of_a_queue_only_when_it_is_idle),
        cmocka_unit_test(buffers_that_come_and_go_never_overlap_and_reuse_the_gaps),
        cmocka_unit_test(a_buffer_past_the_largest_allocation_works_where_the_driver_binds_sparsely),
        cmocka_unit_test(fills_and_copies_of_every_alignment_are_exact),
        cmocka_unit_test(a_host_visible_buffer_is_mapped_and_never_copied),
        cmocka_unit_test(a_long_transfer_takes_the_way_that_suits_the_devices_memory_and_queues),
        cmocka_unit_test(a_long_queued_read_keeps_its_place_between_kernels),
        cmocka_unit_test(a_long_copy_goes_to_a_transfer_queue_only_if_it_crosses_the_bus),
    };
    return RUN_ON_VULKAN(tests, argc, argv);
}
