// Buffers that the host can see, and buffers in the caller's own memory.
#include <string.h>

#include "runtime/suite.h"

static const plait_memory visible_kinds[] = {PLAIT_MEMORY_HOST_VISIBLE, PLAIT_MEMORY_PINNED};

static plait_buffer create(plait_buffer_desc desc) {
    plait_buffer buffer;
    assert_ok(plait_buffer_create(device, &desc, &buffer));
    return buffer;
}

static int32_t *map(plait_buffer buffer, plait_map_access access) {
    plait_mapping mapping;
    assert_ok(plait_buffer_map(device, buffer, access, &mapping));
    assert_int_equal((uintptr_t)mapping.data % 16, 0);
    return mapping.data;
}

TEST(the_caller_fills_and_reads_a_buffer_through_a_pointer) {
    plait_kernel negate = kernel_of("negate");
    for (size_t i = 0; i < 2 * COUNT_OF(visible_kinds); i++) {
        size_t count = i % 2 ? 300000 : 7;
        plait_buffer_desc desc = {.size = count * 4, .memory = visible_kinds[i / 2]};
        plait_buffer in = create(desc), out = create(desc);
        assert_counted(map(out, PLAIT_MAP_READ), count, 0, 0);
        assert_ok(plait_buffer_unmap(device, out));
        memcpy(map(in, PLAIT_MAP_WRITE), counted(count, 1, 1), count * 4);
        assert_ok(plait_buffer_unmap(device, in));
        assert_ok(plait_dispatch(device, JOB(.kernel = negate, BINDINGS({.buffer = in}, {.buffer = out}))));
        int32_t *words = map(out, PLAIT_MAP_READ_WRITE);
        assert_counted(words, count, -1, -1);
        for (size_t at = 0; at < count; at++) words[at] += 5;
        assert_ok(plait_buffer_unmap(device, out));
        assert_buffer_counted(out, count, 4, -1);
        assert_ok(plait_buffer_free(device, in));
        assert_ok(plait_buffer_free(device, out));
    }
}

TEST(writes_fills_and_copies_reach_a_buffer_that_the_host_sees) {
    for (size_t i = 0; i < COUNT_OF(visible_kinds); i++) {
        plait_buffer buffer =
            create((plait_buffer_desc){.size = 20, .data = counted(5, 1, 1), .memory = visible_kinds[i]});
        assert_ok(plait_buffer_write(device, buffer, 4, (int32_t[]){20}, 4));
        assert_ok(plait_buffer_fill(device, buffer, 8, 0xFF, 4));
        assert_ok(plait_buffer_copy(device, buffer, 12, counted_buffer(1, 40, 0), 0, 4));
        assert_memory_equal(map(buffer, PLAIT_MAP_READ), ((int32_t[]){1, 20, -1, 40, 5}), 20);
    }
}

TEST(a_mapping_has_a_type_and_a_shape) {
    plait_mapping mapping;
    plait_buffer_desc desc = {
        .memory = PLAIT_MEMORY_HOST_VISIBLE, .type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){3, 5}};
    assert_ok(plait_buffer_map(device, create(desc), PLAIT_MAP_READ, &mapping));
    assert_true(mapping.size == 60 && mapping.type == PLAIT_F32 && mapping.rank == 2);
    assert_true(mapping.shape[0] == 3 && mapping.shape[1] == 5);
    assert_ok(plait_buffer_map(device, create((plait_buffer_desc){.size = 7, .memory = PLAIT_MEMORY_PINNED}),
                               PLAIT_MAP_READ, &mapping));
    assert_true(mapping.type == PLAIT_U8 && mapping.rank == 1 && mapping.shape[0] == 7);

    plait_buffer buffer;
    desc.size = 64;
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_ARGUMENT, "f32 values has 60");
    desc = (plait_buffer_desc){.type = PLAIT_F32, .rank = 2, .shape = (uint64_t[]){UINT64_C(1) << 62, 1}};
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_LIMIT, "max_buffer_bytes");
    desc.rank = 9;
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_LIMIT, "PLAIT_MAX_RANK");
}

TEST(mapping_waits_for_every_queue_that_used_the_buffer) {
    long_work *work = long_work_create();
    plait_device *other;
    assert_ok(plait_queue_open(device, NULL, &other));
    work->total.buffer = create((plait_buffer_desc){.size = 4, .memory = PLAIT_MEMORY_HOST_VISIBLE});
    assert_ok(plait_dispatch(other, &work->job));
    assert_int_equal(*map(work->total.buffer, PLAIT_MAP_READ), work->job.grid.x);
    assert_ok(plait_device_close(other));
}

TEST(work_on_a_mapped_buffer_is_an_error) {
    plait_buffer buffer = create((plait_buffer_desc){.size = 12, .memory = PLAIT_MEMORY_PINNED}),
                 plain = zeroed_buffer(12);
    plait_kernel increment = kernel_of("increment");
    plait_mapping mapping;
    assert_fails(plait_buffer_unmap(device, buffer), PLAIT_ERROR_ARGUMENT, "not mapped");
    assert_fails(plait_buffer_map(device, plain, PLAIT_MAP_READ, &mapping), PLAIT_ERROR_ARGUMENT, "cannot see");
    map(buffer, PLAIT_MAP_READ_WRITE);
    assert_fails(plait_dispatch(device, JOB(.kernel = increment, BINDINGS({.buffer = buffer}))), PLAIT_ERROR_ARGUMENT,
                 "binding 'counts': the buffer is mapped");
    assert_fails(plait_dispatch(
                     device, JOB(.kernel = increment, BINDINGS({.buffer = plain}), .grid = plait_groups_in(buffer, 0))),
                 PLAIT_ERROR_ARGUMENT, "is mapped");
    assert_fails(plait_buffer_copy(device, plain, 0, buffer, 0, 4), PLAIT_ERROR_ARGUMENT, "is mapped");
    assert_fails(plait_buffer_map(device, buffer, PLAIT_MAP_READ, &mapping), PLAIT_ERROR_ARGUMENT, "is mapped");
    assert_ok(plait_buffer_free(device, buffer));
    assert_counted(map(create((plait_buffer_desc){.size = 12, .memory = PLAIT_MEMORY_PINNED}), PLAIT_MAP_READ), 3, 0,
                   0);
}

// The caller's memory is a buffer's, by its native address, since that works wherever external memory does.

static char *address_of(plait_buffer buffer) {
    void *address = NULL;
    assert_ok(plait_buffer_get_native(device, buffer, &address));
    return address;
}

static bool refuses_external_memory(void) {
    if (!device_is("webgpu") && !device_is("vulkan")) return false;
    plait_buffer buffer;
    void *address;
    assert_fails(plait_buffer_create(device, &(plait_buffer_desc){.size = 8, .external = &address}, &buffer),
                 PLAIT_ERROR_UNSUPPORTED, "`data`");
    assert_fails(plait_buffer_get_native(device, zeroed_buffer(4), &address), PLAIT_ERROR_UNSUPPORTED, "no pointers");
    return true;
}

static void count_release(void *releases) {
    ++*(int *)releases;
}

TEST(external_memory_is_used_in_place_and_released_once_its_work_has_ended) {
    if (refuses_external_memory()) return;
    static int releases;
    releases = 0;
    long_work *work = long_work_create();
    plait_binding external = {
        .buffer = create((plait_buffer_desc){
            .size = 4, .external = address_of(work->total.buffer), .on_release = count_release, .user = &releases})};
    work->job.bindings = &external;
    assert_ok(plait_dispatch(device, &work->job));
    assert_ok(plait_buffer_free(device, external.buffer));
    assert_int_equal(releases, 0);
    assert_long_work_ended(work, 1);
    assert_int_equal(releases, 1);
}

TEST(external_memory_is_checked_for_overlap_and_alignment_by_its_address) {
    if (refuses_external_memory()) return;
    plait_kernel reverse = kernel_of("reverse");
    plait_buffer owner = counted_buffer(5000, 0, 1);
    plait_buffer alias = create((plait_buffer_desc){.size = 20000, .external = address_of(owner)});
    plait_buffer odd = create((plait_buffer_desc){.size = 19998, .external = address_of(owner) + 2});
    assert_ok(plait_dispatch(device, JOB(.kernel = reverse, BINDINGS({.buffer = alias}, {.buffer = owner}))));
    assert_buffer_counted(owner, 5000, 4999, -1);
    assert_ok(plait_buffer_copy(device, owner, 0, odd, 2, 19996));
    assert_buffer_counted(owner, 4999, 4998, -1);
    assert_fails(plait_dispatch(device, JOB(.kernel = reverse, BINDINGS({.buffer = odd}, {.buffer = owner}))),
                 PLAIT_ERROR_ARGUMENT, "external address");
    if (!device_is("cuda")) return;
    assert_fails(plait_buffer_create(device, &(plait_buffer_desc){.size = 4, .external = &odd}, &alias),
                 PLAIT_ERROR_ARGUMENT, "not all memory that GPU");
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_fills_and_reads_a_buffer_through_a_pointer),
        cmocka_unit_test(writes_fills_and_copies_reach_a_buffer_that_the_host_sees),
        cmocka_unit_test(a_mapping_has_a_type_and_a_shape),
        cmocka_unit_test(mapping_waits_for_every_queue_that_used_the_buffer),
        cmocka_unit_test(work_on_a_mapped_buffer_is_an_error),
        cmocka_unit_test(external_memory_is_used_in_place_and_released_once_its_work_has_ended),
        cmocka_unit_test(external_memory_is_checked_for_overlap_and_alignment_by_its_address),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
