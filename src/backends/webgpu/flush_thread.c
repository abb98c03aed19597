// The thread that flushes a submission which nobody waits for and which does not fill up.
#include "backends/webgpu/device.h"
#include "os/exit_guard.h"

static void flush_if_still_open(webgpu_device *device, uint64_t serial) {
    if (!exit_guard_enter()) return;
    pthread_mutex_lock(&device->lock);
    if (device->lingering == serial && !device->open.is_unfinished) submission_try_flush(device);
    pthread_mutex_unlock(&device->lock);
    exit_guard_leave();
}

// Flushes a submission that was open at the last tick too. False if none is open.
static bool tick(void *opened) {
    webgpu_device *device = opened;
    uint64_t lingering = device->lingering;
    if (lingering && lingering == device->seen_lingering) flush_if_still_open(device, lingering);
    device->seen_lingering = lingering;
    return lingering != 0;
}

plait_status flush_thread_start(webgpu_device *device) {
    exit_guard_install();
    if (ticker_start(&device->flusher, "plait-webgpu", tick, device)) return PLAIT_OK;
    return error_set(PLAIT_ERROR_HOST_MEMORY, "the system refused a thread for device 'webgpu'. Fix: raise the "
                                              "process's limit on threads or memory.");
}
