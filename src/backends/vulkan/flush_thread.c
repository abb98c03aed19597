// While work keeps coming the thread looks once a tick, without any lock, so a launch never pays for waking it. When it
// has been idle for a while it parks on a condition variable.
#include "backends/vulkan/flush_thread.h"

#include "os/clock.h"
#include "os/exit_guard.h"
#include "os/thread.h"

enum { TICK_NS = 200000, TICKS_BEFORE_PARKING = 50 };

// A stream that is locked is left for the next tick. Its lock may be held by a callback, or over a wait for a kernel,
// and neither the other streams nor the process's exit should wait for those.
static void flush_if_still_open(vulkan_stream *stream, uint64_t number) {
    if (!exit_guard_enter()) return;
    if (pthread_mutex_trylock(&stream->lock) == 0) {
        if (stream->lingering == number && !stream->open.is_unfinished) vulkan_batch_flush(stream, NULL);
        pthread_mutex_unlock(&stream->lock);
    }
    exit_guard_leave();
}

// Flushes each batch that was open at the last tick too. False if none is open.
static bool tick(vulkan_device *device) {
    bool has_work = false;
    for (vulkan_stream *stream = device->streams; stream; stream = stream->next) {
        uint64_t number = stream->lingering;
        if (number && number == stream->seen_lingering) flush_if_still_open(stream, number);
        stream->seen_lingering = number;
        has_work |= number != 0;
    }
    return has_work;
}

// A stream sets `lingering` and then reads `is_parked`, and this does the reverse, so one of them sees the other.
static void park(vulkan_device *device) {
    flush_thread *self = &device->flusher;
    pthread_mutex_lock(&device->lock);
    self->is_parked = true;
    bool has_work = self->must_stop;
    for (const vulkan_stream *stream = device->streams; stream; stream = stream->next)
        has_work |= stream->lingering != 0;
    if (!has_work) pthread_cond_wait(&self->wakes, &device->lock);
    self->is_parked = false;
    pthread_mutex_unlock(&device->lock);
}

static void *flush_old_batches(void *opened) {
    vulkan_device *device = opened;
    for (uint32_t idle_ticks = TICKS_BEFORE_PARKING; !device->flusher.must_stop; idle_ticks++) {
        if (idle_ticks >= TICKS_BEFORE_PARKING) park(device), idle_ticks = 0;
        if (tick(device)) idle_ticks = 0;
        if (!device->flusher.must_stop) clock_sleep(TICK_NS);
    }
    return NULL;
}

static void wake(vulkan_device *device) {
    pthread_mutex_lock(&device->lock);
    pthread_cond_signal(&device->flusher.wakes);
    pthread_mutex_unlock(&device->lock);
}

void vulkan_flush_soon(vulkan_stream *stream) {
    if (stream->lingering) return;
    stream->lingering = stream->flushed + 1;
    if (stream->device->flusher.is_parked) wake(stream->device);
}

plait_status vulkan_flush_thread_start(vulkan_device *device) {
    exit_guard_install();
    device->flusher.is_running = thread_start(&device->flusher.thread, "plait-vulkan", flush_old_batches, device);
    if (device->flusher.is_running) return PLAIT_OK;
    return error_set(PLAIT_ERROR_HOST_MEMORY, "the system refused a thread for device 'vulkan'. Fix: raise the "
                                              "process's limit on threads or memory.");
}

void vulkan_flush_thread_stop(vulkan_device *device) {
    if (!device->flusher.is_running) return;
    device->flusher.must_stop = true;
    wake(device);
    pthread_join(device->flusher.thread, NULL);
}
