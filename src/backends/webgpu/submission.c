// Gathers commands into one submission, flushes it to the queue, and polls for its end.
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"
#include "os/clock.h"

enum {
    // A submission costs as much as a few commands, and the device works on one submission while the next is gathered.
    FULL_COMMAND_COUNT = 128,
    FULL_STAGED_BYTES = 4 << 20,
    // A wait spins, and then sleeps for a fraction of the time that it has taken so far. A software device needs the
    // processor.
    SOFTWARE_SPIN_NS = 100000,
    SLEEP_DIVISOR = 64,
    LONGEST_SLEEP_NS = 1000000,
};

static void count_command(webgpu_device *device) {
    submission *open = &device->open;
    open->command_count++;
    open->was_polled = false;
    if (open->encoder) return;
    errors_catch();
    open->encoder = wgpu.DeviceCreateCommandEncoder(device->handle, NULL);
    errors_caught(&device->errors, "begin a submission"); // a bad encoder fails again when it is finished
    device->lingering = open_serial(device);
    ticker_wake(&device->flusher);
}

static void end_pass(submission *open) {
    if (!open->pass) return;
    wgpu.ComputePassEncoderEnd(open->pass);
    wgpu.ComputePassEncoderRelease(open->pass);
    open->pass = NULL;
    open->pipeline = NULL;
}

wgpu_CommandEncoder submission_encoder(webgpu_device *device) {
    count_command(device);
    end_pass(&device->open);
    return device->open.encoder;
}

wgpu_ComputePassEncoder submission_pass(webgpu_device *device) {
    submission *open = &device->open;
    count_command(device);
    if (!open->pass) open->pass = wgpu.CommandEncoderBeginComputePass(open->encoder, &(wgpu_ComputePassDescriptor){0});
    return open->pass;
}

// Flushing

// At the submission's end, where these copies add to no time that is measured.
static void fetch_timestamps(const webgpu_device *device) {
    const submission *open = &device->open;
    wgpu_Buffer resolved = device->buffers[BUFFER_TIMESTAMPS].handle;
    wgpu.CommandEncoderResolveQuerySet(open->encoder, device->timestamps, 0, open->timer_count, resolved, 0);
    for (uint32_t i = 0; i < open->timer_count; i++)
        wgpu.CommandEncoderCopyBufferToBuffer(open->encoder, resolved, i * sizeof(uint64_t), open->timers[i].buffer,
                                              open->timers[i].offset, sizeof(uint64_t));
}

// wgpu-native validates the commands only now, and would abort if invalid ones were submitted.
static plait_status finish(webgpu_device *device, wgpu_CommandBuffer *out_commands) {
    submission *open = &device->open;
    errors_catch();
    end_pass(open);
    if (open->timer_count) fetch_timestamps(device);
    staging_before_submit(device);
    if (open->ring_used)
        wgpu.QueueWriteBuffer(device->queue, device->buffers[BUFFER_RING].handle, 0, device->ring, open->ring_used);
    *out_commands = wgpu.CommandEncoderFinish(open->encoder, NULL);
    wgpu.CommandEncoderRelease(open->encoder);
    return errors_caught(&device->errors, "queue some work");
}

// Any thread that polls or submits may call back, the caller's too, and so without our lock.
static void note_executed(__attribute__((unused)) uint32_t status, __attribute__((unused)) wgpu_StringView message,
                          void *opened, void *serial) {
    webgpu_device *device = opened;
    uint64_t known = device->executed;
    while (known < (uintptr_t)serial && !atomic_compare_exchange_weak(&device->executed, &known, (uintptr_t)serial)) {
    }
}

static void call_when_done(webgpu_device *device, wgpu_QueueWorkDoneCallback callback, void *detail) {
    wgpu_QueueWorkDoneCallbackInfo then = {
        .mode = wgpu_CallbackMode_AllowSpontaneous, .callback = callback, .userdata1 = device, .userdata2 = detail};
    wgpu.QueueOnSubmittedWorkDone(device->queue, then);
}

static void fail_streams(webgpu_device *device, plait_status status) {
    snprintf(device->failure_text, sizeof device->failure_text, "%s", plait_last_error());
    for (webgpu_stream *stream = device->streams; stream; stream = stream->next)
        if (stream->serial >= open_serial(device)) stream->failure = status;
}

void submission_flush(webgpu_device *device) {
    submission *open = &device->open;
    if (!open->encoder) return;
    wgpu_CommandBuffer commands = NULL;
    plait_status status = finish(device, &commands);
    if (status == PLAIT_OK) wgpu.QueueSubmit(device->queue, 1, &commands);
    if (status != PLAIT_OK) fail_streams(device, status);
    wgpu.CommandBufferRelease(commands);
    if (status != PLAIT_ERROR_DEVICE_LOST) {
        staging_after_submit(device, status != PLAIT_OK);
        call_when_done(device, note_executed, (void *)open_serial(device));
    }
    open->encoder = NULL;
    open->command_count = open->staged_bytes = open->ring_used = open->timer_count = 0;
    device->lingering = 0;
    device->flushed++;
}

// Lavapipe holds a submission, and with it every poll, until the one before it has ended. So there the next stays open
// meanwhile, and a timed wait still returns.
void submission_try_flush(webgpu_device *device) {
    bool must_wait = !device->adapter->info.is_gpu;
    if (must_wait && device->open.encoder && device->executed < device->flushed) submission_poll(device);
    if (!must_wait || device->executed >= device->flushed || device->errors.is_lost) submission_flush(device);
}

void submission_flush_if_full(webgpu_device *device) {
    const submission *open = &device->open;
    bool is_full = open->command_count >= FULL_COMMAND_COUNT &&
                   (!open->is_unfinished || open->command_count >= device->adapter->max_commands);
    if (is_full || open->staged_bytes >= FULL_STAGED_BYTES) submission_try_flush(device);
    if (open->timer_count == TIMERS_PER_SUBMISSION) submission_flush(device);
}

// Waiting

// A poll that blocks has no time-out, and holds up every other thread's submissions. So we never make one.
void submission_poll(webgpu_device *device) {
    if (device->errors.is_lost) return;
    wgpu_poll(device->adapter->instance, device->handle);
    device->completed = staging_collect(device, device->executed);
}

static void note_idle(__attribute__((unused)) uint32_t status, __attribute__((unused)) wgpu_StringView message,
                      void *opened, __attribute__((unused)) void *unused) {
    ((webgpu_device *)opened)->awaits_idle_callback = false;
}

// WebGPU tells that only by a callback, which comes at once if the queue is empty.
bool native_queue_is_empty(webgpu_device *device) {
    submission_poll(device);
    if (device->awaits_idle_callback || device->errors.is_lost) return false;
    device->awaits_idle_callback = true;
    call_when_done(device, note_idle, NULL);
    submission_poll(device);
    return !device->awaits_idle_callback;
}

static void back_off(const webgpu_device *device, uint64_t start) {
    uint64_t taken = clock_now() - start;
    if (taken < (device->adapter->info.is_gpu ? GPU_SPIN_NS : SOFTWARE_SPIN_NS)) {
        sched_yield();
    } else {
        clock_sleep(MIN(taken / SLEEP_DIVISOR, LONGEST_SLEEP_NS));
    }
}

static bool has_reached(webgpu_device *device, uint64_t serial) {
    if (serial > device->flushed) submission_try_flush(device);
    if (device->completed < serial) submission_poll(device);
    return device->completed >= serial || device->errors.is_lost;
}

plait_status submission_await(webgpu_device *device, uint64_t serial) {
    for (uint64_t start = clock_now(); !has_reached(device, serial);) {
        pthread_mutex_unlock(&device->lock);
        back_off(device, start);
        pthread_mutex_lock(&device->lock);
    }
    return errors_check_lost(&device->errors);
}
