// A driver that runs out of memory, fails a call or loses its device.
#include <stdatomic.h>

#include "backends/vulkan/adapter.h"
#include "vulkan/on_vulkan.h"

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        plait_status status_ = (call);                                                                                 \
        if (status_ != PLAIT_OK) return status_;                                                                       \
    } while (0)

enum { COUNT = 300000 }; // words, so that a transfer has two chunks

static plait_status replay_two_picks(plait_device *own, plait_graph graph, plait_buffer sum) {
    plait_kernel_desc pick = {.wgsl = read_source("tests/vulkan/kernels/pick.wgsl")};
    int32_t *ones = counted(64, 1, 0);
    plait_dispatch_desc job = {
        .source = &pick, BINDINGS(INPUT(NULL, ones, 64), {.buffer = sum}), .grid = plait_groups(5, 1, 1)};
    for (int i = 0; i < 2; i++) TRY(plait_dispatch(own, &job));
    TRY(plait_graph_end(own, graph));
    TRY(plait_graph_replay(own, graph));
    return plait_dispatch(own, &job);
}

// Touches every kind of object that the back end makes. Unless a call fails, all results are right.
static plait_status use_everything(plait_device *own) {
    static int32_t words[COUNT];
    plait_kernel_desc look_up = {.wgsl = read_source("tests/vulkan/kernels/look_up.wgsl")};
    plait_buffer buffer;
    plait_event event;
    plait_graph graph;
    memset(words, 0, sizeof words);
    words[1] = 7;
    TRY(plait_run(own, JOB(.source = &look_up, BINDINGS(IN_OUT(NULL, words, 2)))));
    assert_int_equal(words[1], 49);
    TRY(plait_buffer_create(own, &(plait_buffer_desc){sizeof words, .data = words}, &buffer));
    TRY(plait_event_record(own, &event));
    TRY(plait_graph_begin(own, &graph));
    plait_status status = replay_two_picks(own, graph, buffer);
    assert_ok(plait_graph_free(own, graph));
    if (status != PLAIT_OK) return status;
    words[1] = 0;
    TRY(plait_buffer_read(own, buffer, 0, words, sizeof words));
    assert_true(words[0] == 15 && words[1] == 49);
    return PLAIT_OK;
}

// After a failure that is reported, the device works; and once it is closed, nothing of it is left.
static bool survives(int64_t call) {
    plait_device *own;
    controls()->failure = vk_ERROR_OUT_OF_DEVICE_MEMORY;
    controls()->until_failure = call;
    plait_status status = plait_device_open("vulkan", &own);
    if (status == PLAIT_OK) status = use_everything(own);
    bool has_failed = atomic_exchange(&controls()->until_failure, 0) <= 0;
    if (status != PLAIT_OK) assert_fails(status, PLAIT_ERROR_DEVICE_MEMORY, "VK_ERROR_OUT_OF_DEVICE_MEMORY");
    if (status != PLAIT_OK && own) assert_ok(use_everything(own));
    assert_ok(plait_device_close(own));
    assert_true(controls()->objects == 0 && controls()->allocations == 0);
    return has_failed;
}

TEST(each_call_of_the_drivers_that_fails_is_an_error_with_no_leak_and_no_wrong_result) {
    assert_ok(plait_device_close(device));
    int64_t call = 1;
    while (survives(call)) call++;
    assert_true(call > 30);
    assert_ok(plait_device_open("vulkan", &device));
    assert_ok(plait_device_get_info(device, &device_info));
}

TEST(work_that_could_not_be_submitted_is_reported_once) {
    plait_buffer count = zeroed_buffer(4);
    plait_dispatch_desc job = {.kernel = kernel_of("increment"), BINDINGS({.buffer = count})};
    assert_ok(plait_dispatch(device, &job));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    controls()->failure = vk_ERROR_OUT_OF_HOST_MEMORY;
    controls()->until_failure = 3; // beginning, ending and then submitting its command buffer
    assert_ok(plait_dispatch(device, &job));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_HOST_MEMORY, "increment.wgsl");
    assert_ok(plait_dispatch(device, &job));
    assert_buffer_counted(count, 1, 2, 0);
}

// What long work adds to, where the host can watch it without a wait.
static const uint32_t *watch_total(long_work *work) {
    plait_mapping mapping;
    plait_buffer_desc pinned = {4, .memory = PLAIT_MEMORY_PINNED};
    assert_ok(plait_buffer_create(device, &pinned, &work->total.buffer));
    assert_ok(plait_buffer_map(device, work->total.buffer, PLAIT_MAP_READ, &mapping));
    assert_ok(plait_buffer_unmap(device, work->total.buffer));
    return mapping.data;
}

static void fail_call(int64_t call) {
    controls()->failure = vk_ERROR_OUT_OF_HOST_MEMORY;
    controls()->until_failure = call;
}

TEST(a_wait_that_the_driver_has_no_memory_for_is_tried_again) {
    long_work *work = long_work_create();
    const uint32_t *total = watch_total(work);
    assert_ok(plait_dispatch(device, &work->job));
    controls()->failure = vk_ERROR_OUT_OF_HOST_MEMORY;
    controls()->failing_waits = 3;
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_int_equal(*total, work->job.grid.x);
}

TEST(a_device_whose_waits_keep_failing_is_lost) {
    const vulkan_adapter *adapters;
    plait_native native;
    vk_device_calls vk;
    assert_ok(plait_device_get_native(device, &native));
    assert_ok(vulkan_adapters_list(&adapters, &(uint32_t){0}));
    vulkan_load_device_calls(adapters->instance, native.context, &vk);
    controls()->failure = vk_ERROR_OUT_OF_HOST_MEMORY;
    controls()->failing_waits = INT64_MAX;
    plait_status status = plait_wait(device, PLAIT_FOREVER);
    controls()->failing_waits = 0;
    assert_false(vk.DeviceWaitIdle(native.context)); // or the validation layer would object to the closing
    assert_fails(status, PLAIT_ERROR_DEVICE_LOST, "open it again");
    reopen_device();
}

TEST(a_wait_that_cannot_cover_the_callers_work_still_covers_ours) {
    long_work *work = long_work_create();
    const uint32_t *total = watch_total(work);
    assert_ok(plait_device_get_native(device, &(plait_native){0}));
    assert_ok(plait_dispatch(device, &work->job));
    fail_call(1);
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_HOST_MEMORY, "begin a command buffer");
    assert_int_equal(*total, work->job.grid.x);
    reopen_device();
}

// On one queue, the transfer's first chunk is behind the long work.
TEST(a_transfer_that_fails_half_way_leaves_no_copy_running) {
    if (!vulkan_is("least")) skip();
    long_work *work = long_work_create();
    const uint32_t *total = watch_total(work);
    plait_buffer_desc desc = {COUNT * sizeof(int32_t), .data = counted(COUNT, 0, 1)};
    plait_buffer buffer;
    assert_ok(plait_buffer_create(device, &desc, &buffer));
    assert_ok(plait_buffer_free(device, buffer));
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_ok(plait_dispatch(device, &work->job));
    fail_call(5); // after a flush of the chunk, and beginning, ending and submitting its command buffer
    assert_fails(plait_buffer_create(device, &desc, &buffer), PLAIT_ERROR_HOST_MEMORY, "stage a transfer");
    assert_int_equal(*total, work->job.grid.x);
}

TEST(when_memory_runs_out_smaller_blocks_and_the_pool_are_tried_before_the_error) {
    enum { MIB = 1 << 20 };
    plait_buffer buffer, pooled = zeroed_buffer(UINT64_C(16) * MIB);
    controls()->byte_limit = controls()->allocated_bytes + MIB;
    plait_buffer small = counted_buffer(4, 1, 1);
    assert_ok(plait_buffer_free(device, pooled));
    assert_ok(plait_buffer_create(device, &(plait_buffer_desc){.size = UINT64_C(10) * MIB}, &buffer));
    plait_status status = plait_buffer_create(device, &(plait_buffer_desc){.size = UINT64_C(10) * MIB}, &buffer);
    controls()->byte_limit = 0;
    assert_fails(status, PLAIT_ERROR_DEVICE_MEMORY, "allocate 10485760 bytes");
    assert_buffer_counted(small, 4, 1, 1);
}

TEST(arguments_go_to_mapped_memory_when_the_devices_own_is_full) {
    reopen_device(); // so that no arguments have a block yet
    plait_buffer sum = zeroed_buffer(4);
    int32_t *ones = counted(64, 1, 0);
    plait_dispatch_desc job = {
        .kernel = own_kernel("pick"), BINDINGS(INPUT(NULL, ones, 64), {.buffer = sum}), .grid = plait_groups(5, 1, 1)};
    controls()->byte_limit = controls()->allocated_bytes;
    plait_status status = plait_dispatch(device, &job);
    controls()->byte_limit = 0;
    assert_ok(status);
    assert_buffer_counted(sum, 1, 5, 0);
}

TEST(a_kernel_that_the_driver_cannot_compile_is_an_error) {
    plait_kernel_desc source = source_of("negate");
    plait_kernel kernel;
    assert_ok(plait_kernel_create(device, &(plait_kernel_desc){.wgsl = "@compute @workgroup_size(1) fn first() {}"},
                                  &kernel)); // which creates the device for compiling, if the driver needs one
    controls()->failure = vk_ERROR_UNKNOWN;
    controls()->until_failure = 3; // its cache, its module and then its pipeline
    assert_fails(plait_kernel_create(device, &source, &kernel), PLAIT_ERROR_COMPILER, "negate.wgsl: the Vulkan driver");
    assert_ok(plait_kernel_create(device, &source, &kernel));
}

static void assert_lost_until_reopened(plait_buffer buffer) {
    int32_t word = 9;
    assert_fails(plait_buffer_read(device, buffer, 0, &word, 4), PLAIT_ERROR_DEVICE_LOST, "VK_ERROR_DEVICE_LOST");
    assert_int_equal(word, 9);
    assert_fails(plait_wait(device, 0), PLAIT_ERROR_DEVICE_LOST, "open it again");
    assert_fails(plait_buffer_fill(device, buffer, 0, 1, 4), PLAIT_ERROR_DEVICE_LOST, "open it again");
    assert_ok(plait_device_close(device));
    assert_true(controls()->objects == 0 && controls()->allocations == 0);
    controls()->is_lost = false;
    assert_ok(plait_device_open("vulkan", &device));
    assert_ok(plait_device_get_info(device, &device_info));
    assert_ok(use_everything(device));
}

TEST(a_device_that_is_lost_under_a_kernel_says_so_and_opens_again) {
    long_work *work = long_work_create();
    assert_ok(plait_dispatch(device, &work->job));
    controls()->is_lost = true;
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_DEVICE_LOST, "churn.wgsl");
    assert_lost_until_reopened(work->total.buffer);
}

TEST(a_device_that_is_found_lost_by_a_submission_gives_no_results) {
    long_work *work = long_work_create();
    int32_t words[] = {1, 2};
    plait_dispatch_desc job = {.kernel = kernel_of("negate"), BINDINGS(INPUT(NULL, words, 2), OUTPUT(NULL, words, 2))};
    assert_ok(plait_dispatch(device, &work->job));
    controls()->is_lost = true;
    assert_fails(plait_run(device, &job), PLAIT_ERROR_DEVICE_LOST, "VK_ERROR_DEVICE_LOST");
    assert_counted(words, 2, 1, 1);
    assert_lost_until_reopened(work->total.buffer);
}

int main(int argc, char **argv) {
    setenv("PLAIT_CACHE_SIZE", "0", 1); // a cached pipeline that fails is compiled again, which would hide the failure
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_of_the_drivers_that_fails_is_an_error_with_no_leak_and_no_wrong_result),
        cmocka_unit_test(work_that_could_not_be_submitted_is_reported_once),
        cmocka_unit_test(a_wait_that_the_driver_has_no_memory_for_is_tried_again),
        cmocka_unit_test(a_device_whose_waits_keep_failing_is_lost),
        cmocka_unit_test(a_wait_that_cannot_cover_the_callers_work_still_covers_ours),
        cmocka_unit_test(a_transfer_that_fails_half_way_leaves_no_copy_running),
        cmocka_unit_test(when_memory_runs_out_smaller_blocks_and_the_pool_are_tried_before_the_error),
        cmocka_unit_test(arguments_go_to_mapped_memory_when_the_devices_own_is_full),
        cmocka_unit_test(a_kernel_that_the_driver_cannot_compile_is_an_error),
        cmocka_unit_test(a_device_that_is_lost_under_a_kernel_says_so_and_opens_again),
        cmocka_unit_test(a_device_that_is_found_lost_by_a_submission_gives_no_results),
    };
    return RUN_ON_VULKAN(tests, argc, argv);
}
