// At each tick the thread reads each stream's `lingering`, without any lock.
#include "backends/vulkan/flush_thread.h"

#include "os/exit_guard.h"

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
static bool tick(void *opened) {
    const vulkan_device *device = opened;
    bool has_work = false;
    for (vulkan_stream *stream = device->streams; stream; stream = stream->next) {
        uint64_t number = stream->lingering;
        if (number && number == stream->seen_lingering) flush_if_still_open(stream, number);
        stream->seen_lingering = number;
        has_work |= number != 0;
    }
    return has_work;
}

void vulkan_flush_soon(vulkan_stream *stream) {
    if (stream->lingering) return;
    stream->lingering = stream->flushed + 1;
    ticker_wake(&stream->device->flusher);
}

plait_status vulkan_flush_thread_start(vulkan_device *device) {
    exit_guard_install();
    if (ticker_start(&device->flusher, "plait-vulkan", tick, device)) return PLAIT_OK;
    return error_set(PLAIT_ERROR_HOST_MEMORY, "the system refused a thread for device 'vulkan'. Fix: raise the "
                                              "process's limit on threads or memory.");
}
