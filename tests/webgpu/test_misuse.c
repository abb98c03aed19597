// Each thing that would make wgpu-native abort the process either works or is refused, and the device goes on.
#include <dlfcn.h>

#include "backends/webgpu/device.h"
#include "backends/webgpu/webgpu.h"
#include "webgpu/on_webgpu.h"

static void assert_device_works(void) {
    plait_buffer out = zeroed_buffer(12);
    negate(kernel_of("negate"), counted_buffer(3, 1, 1), out);
    assert_buffer_counted(out, 3, -1, -1);
}

static void negate_ranges(plait_buffer from, uint64_t from_offset, plait_buffer to, uint64_t to_offset, uint64_t size) {
    assert_ok(plait_dispatch(device, JOB(.kernel = kernel_of("negate"), .grid = plait_groups(1, 1, 1),
                                         BINDINGS({.buffer = from, .range = plait_bytes(from_offset, size)},
                                                  {.buffer = to, .range = plait_bytes(to_offset, size)}))));
}

TEST(a_copy_out_of_range_is_refused) {
    plait_buffer a = zeroed_buffer(8), b = zeroed_buffer(8);
    assert_fails(plait_buffer_copy(device, a, 4, b, 0, 8), PLAIT_ERROR_ARGUMENT, "past the buffer");
    assert_fails(plait_buffer_copy(device, a, 0, b, UINT64_MAX, 8), PLAIT_ERROR_ARGUMENT, "past the buffer");
    assert_device_works();
}

TEST(a_buffer_past_the_largest_binding_is_refused_and_the_largest_works) {
    uint64_t most = device_info->limits.max_buffer_bytes;
    assert_fails(plait_buffer_create(device, &(plait_buffer_desc){.size = most + 1}, &(plait_buffer){0}),
                 PLAIT_ERROR_LIMIT, "max_buffer_bytes");
    plait_buffer largest = zeroed_buffer(most), out = zeroed_buffer(8);
    negate_ranges(counted_buffer(2, 1, 1), 0, largest, most - 8, 8);
    negate_ranges(largest, most - 8, out, 0, 8);
    assert_buffer_counted(out, 2, 1, 1);
}

TEST(a_binding_may_start_at_any_word) {
    plait_buffer out = counted_buffer(3, 0, 0);
    negate_ranges(counted_buffer(9, -4, 1), 20, out, 4, 8);
    assert_buffer_counted(out, 3, 0, -1);
}

TEST(a_binding_may_be_empty) {
    plait_buffer empty = zeroed_buffer(0), whole = counted_buffer(64, 1, 1);
    int32_t nothing = 7;
    negate_ranges(empty, 0, empty, 0, 0);
    negate_ranges(whole, 256, whole, 256, 0);
    assert_ok(plait_run(device, JOB(.kernel = kernel_of("negate"), .grid = plait_groups(1, 1, 1),
                                    BINDINGS(INPUT("a", &nothing, 0), OUTPUT("out", &nothing, 0)))));
    assert_int_equal(nothing, 7);
    assert_buffer_counted(whole, 64, 1, 1);
}

TEST(one_buffer_may_be_bound_both_to_read_and_to_write) {
    plait_buffer buffer = counted_buffer(4, 2, 1);
    negate_ranges(buffer, 0, buffer, 0, 8); // in place: -2 -3 4 5
    negate_ranges(buffer, 0, buffer, 8, 8); // apart: -2 -3 2 3
    negate_ranges(buffer, 8, buffer, 4, 8); // overlapping: -2 -2 -3 3
    int32_t words[4];
    assert_ok(plait_buffer_read(device, buffer, 0, words, sizeof words));
    assert_memory_equal(words, ((int32_t[]){-2, -2, -3, 3}), sizeof words);
}

TEST(a_grid_may_pass_65535_on_each_axis) {
    enum { LONG = 70000 };
    plait_kernel kernel = own_kernel("count_groups", NULL, 0);
    for (int axis = 0; axis < 3; axis++) {
        uint32_t sums[3];
        plait_grid grid = plait_groups(axis == 0 ? LONG : 1, axis == 1 ? LONG : 1, axis == 2 ? LONG : 1);
        assert_ok(plait_run(device, JOB(.kernel = kernel, BINDINGS(OUTPUT("sums", sums, 3)), .grid = grid)));
        assert_memory_equal(sums, ((uint32_t[]){LONG, LONG / 2 * (LONG - 1u), LONG}), sizeof sums);
    }
}

TEST(a_buffer_may_be_freed_and_trimmed_away_before_its_work_is_flushed) {
    plait_kernel kernel = kernel_of("negate");
    plait_buffer a = counted_buffer(3, 1, 1), out = zeroed_buffer(12);
    negate(kernel, a, out);
    assert_ok(plait_buffer_free(device, a));
    assert_ok(plait_kernel_free(device, kernel));
    assert_ok(plait_trim(device));
    assert_buffer_counted(out, 3, -1, -1);
}

// WebGPU refuses parts of words, and copies within one buffer.
TEST(transfers_of_any_bytes_agree_with_a_model) {
    enum { SIZE = 3000, ROUNDS = 1500 };
    unsigned char model[2][SIZE] = {0}, bytes[SIZE];
    plait_buffer buffers[] = {zeroed_buffer(SIZE), zeroed_buffer(SIZE)};
    uint64_t seed = 3;
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t choice = test_random(&seed), to = choice & 1, from = choice >> 1 & 1;
        size_t size = test_random(&seed) % (choice & 4 ? SIZE : 12);
        size_t at = test_random(&seed) % (SIZE - size + 1),
               source = test_random(&seed) % (choice & 8 ? SIZE - size + 1 : 1);
        for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)test_random(&seed);
        switch (choice >> 4 & 3) {
        case 0:
            assert_ok(plait_buffer_write(device, buffers[to], at, memcpy(model[to] + at, bytes, size), size));
            break;
        case 1:
            memset(model[to] + at, round % 3 * 0x61, size);
            assert_ok(plait_buffer_fill(device, buffers[to], at, (uint8_t)(round % 3 * 0x61), size));
            break;
        case 2:
            memmove(model[to] + at, model[from] + source, size);
            assert_ok(plait_buffer_copy(device, buffers[to], at, buffers[from], source, size));
            break;
        default:
            assert_ok(plait_buffer_read(device, buffers[to], at, bytes, size));
            assert_memory_equal(bytes, model[to] + at, size);
        }
    }
}

// Below the runtime's checks, as if it or the emitter had a fault.

TEST(an_invalid_submission_is_reported_once_and_never_submitted) {
    const backend_queue *driver = webgpu_backend.queue;
    backend_device *raw = NULL;
    backend_stream *stream = NULL, *bystander = NULL;
    device_memory a, b;
    uint32_t word = 7;
    assert_ok(webgpu_backend.open(0, &raw));
    assert_ok(driver->stream_create(raw, &stream));
    assert_ok(driver->stream_create(raw, &bystander));
    assert_ok(driver->allocate(raw, MEMORY_DEVICE, 16, &a));
    assert_ok(driver->allocate(raw, MEMORY_DEVICE, 16, &b));
    assert_ok(driver->submit(raw, stream, &(command){COMMAND_COPY, .to = a.address, .from = b.address, .size = 32}));
    assert_fails(driver->wait(raw, stream, NULL, true), PLAIT_ERROR_DEVICE, "wgpu-native said");
    assert_ok(driver->wait(raw, bystander, NULL, true));
    assert_ok(driver->submit(raw, stream, &(command){COMMAND_DOWNLOAD, .from = a.address, .size = 4, .host = &word}));
    assert_ok(driver->wait(raw, stream, NULL, true));
    assert_int_equal(word, 0);

    assert_fails(pipeline_create(raw, "fn", &(pipeline){.interface.pushed = true}), PLAIT_ERROR_COMPILER,
                 "wgpu-native said");
    assert_fails(pipeline_create(raw, "fn other() {}", &(pipeline){.interface.pushed = true}), PLAIT_ERROR_COMPILER,
                 "plait_main");
    driver->release(raw, MEMORY_DEVICE, a);
    driver->release(raw, MEMORY_DEVICE, b);
    driver->stream_destroy(raw, stream);
    driver->stream_destroy(raw, bystander);
    webgpu_backend.close(raw);
}

// Through the native device.

TEST(the_callers_own_failure_is_reported_by_the_next_wait_and_only_then) {
    plait_native native;
    assert_ok(plait_device_get_native(device, &native));
    wgpu.BufferRelease(wgpu.DeviceCreateBuffer(native.context, &(wgpu_BufferDescriptor){.size = 4}));
    assert_fails(plait_wait(device, PLAIT_FOREVER), PLAIT_ERROR_DEVICE, "wgpuDeviceCreateBuffer");
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    assert_device_works();
}

static void note_done(__attribute__((unused)) uint32_t status, __attribute__((unused)) wgpu_StringView message,
                      void *done, __attribute__((unused)) void *unused) {
    *(bool *)done = true;
}

TEST(once_the_caller_has_the_queue_our_work_is_flushed_at_once) {
    plait_kernel kernel = kernel_of("negate");
    plait_buffer a = zeroed_buffer(4);
    assert_ok(plait_device_get_native(device, &(plait_native){0}));
    uint64_t before = stats_now().submissions;
    negate(kernel, a, a);
    assert_int_equal(stats_now().submissions, before + 1);
}

TEST(a_wait_covers_the_callers_own_work) {
    plait_native native;
    assert_ok(plait_device_get_native(device, &native));
    wgpu_BufferDescriptor desc = {.usage = wgpu_BufferUsage_CopyDst, .size = 64 << 20};
    wgpu_Buffer buffer = wgpu.DeviceCreateBuffer(native.context, &desc);
    for (int timed = 0; timed < 2; timed++) {
        bool done = false;
        wgpu_CommandEncoder encoder = wgpu.DeviceCreateCommandEncoder(native.context, NULL);
        for (int i = 0; i < 8; i++) wgpu.CommandEncoderClearBuffer(encoder, buffer, 0, desc.size);
        wgpu_CommandBuffer commands = wgpu.CommandEncoderFinish(encoder, NULL);
        wgpu.QueueSubmit(native.stream, 1, &commands);
        wgpu_QueueWorkDoneCallbackInfo then = {
            .mode = wgpu_CallbackMode_AllowSpontaneous, .callback = note_done, .userdata1 = &done};
        wgpu.QueueOnSubmittedWorkDone(native.stream, then);
        assert_ok(plait_wait(device, timed ? UINT64_C(60000) * MILLISECOND : PLAIT_FOREVER));
        assert_true(done);
        wgpu.CommandBufferRelease(commands);
        wgpu.CommandEncoderRelease(encoder);
    }
    wgpu.BufferRelease(buffer);
}

TEST(a_lost_device_is_an_error_that_stays_and_can_be_opened_again) {
    plait_kernel kernel = kernel_of("negate");
    plait_buffer a = counted_buffer(3, 1, 1);
    plait_native native;
    Dl_info library;
    assert_ok(plait_device_get_native(device, &native));
    assert_true(dladdr(*(void **)&wgpu.GetVersion, &library));
    void (*destroy)(void *) = (void (*)(void *))dlsym(dlopen(library.dli_fname, RTLD_NOW), "wgpuDeviceDestroy");
    destroy(native.context);

    plait_status status = plait_dispatch(device, JOB(.kernel = kernel, BINDINGS({.buffer = a}, {.buffer = a})));
    assert_fails(status == PLAIT_OK ? plait_wait(device, PLAIT_FOREVER) : status, PLAIT_ERROR_DEVICE_LOST, "lost");
    assert_fails(plait_buffer_read(device, a, 0, &(int32_t){0}, 4), PLAIT_ERROR_DEVICE_LOST, "lost");
    assert_ok(plait_device_close(device));
    assert_ok(plait_device_open("webgpu", &device));
    assert_device_works();
}

// In the words that wgpu-native has for it. A GPU can also be asked for more than it has; lavapipe promises anything.
TEST(running_out_of_memory_is_told_from_other_errors) {
    static const char said[] =
        "Validation Error\n\nCaused by:\n  In wgpuDeviceCreateBuffer\n    Not enough memory left.\n";
    static error_state errors;
    wgpu_DeviceDescriptor routed = {0};
    errors_route(&routed, &errors);
    errors_catch();
    routed.uncapturedErrorCallbackInfo.callback(NULL, 2, (wgpu_StringView){said, strlen(said)}, &errors, NULL);
    assert_fails(errors_caught(&errors, "allocate"), PLAIT_ERROR_DEVICE_MEMORY, "too little free memory");

    enum { HUGE_SHIFT = 39 };
    backend_device *raw = NULL;
    assert_ok(webgpu_backend.open(0, &raw));
    if (((webgpu_device *)raw)->adapter->limits.maxBufferSize >> HUGE_SHIFT)
        assert_fails(buffer_create_handle(raw, wgpu_BufferUsage_Storage, UINT64_C(1) << HUGE_SHIFT, &(wgpu_Buffer){0}),
                     PLAIT_ERROR_DEVICE_MEMORY, "too little free memory");
    webgpu_backend.close(raw);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_out_of_range_is_refused),
        cmocka_unit_test(a_buffer_past_the_largest_binding_is_refused_and_the_largest_works),
        cmocka_unit_test(a_binding_may_start_at_any_word),
        cmocka_unit_test(a_binding_may_be_empty),
        cmocka_unit_test(one_buffer_may_be_bound_both_to_read_and_to_write),
        cmocka_unit_test(a_grid_may_pass_65535_on_each_axis),
        cmocka_unit_test(a_buffer_may_be_freed_and_trimmed_away_before_its_work_is_flushed),
        cmocka_unit_test(transfers_of_any_bytes_agree_with_a_model),
        cmocka_unit_test(an_invalid_submission_is_reported_once_and_never_submitted),
        cmocka_unit_test(the_callers_own_failure_is_reported_by_the_next_wait_and_only_then),
        cmocka_unit_test(once_the_caller_has_the_queue_our_work_is_flushed_at_once),
        cmocka_unit_test(a_wait_covers_the_callers_own_work),
        cmocka_unit_test(a_lost_device_is_an_error_that_stays_and_can_be_opened_again),
        cmocka_unit_test(running_out_of_memory_is_told_from_other_errors),
    };
    return RUN_ON_WEBGPU(tests, argc, argv);
}
