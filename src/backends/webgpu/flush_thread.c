// The thread that flushes a submission which nobody waits for and which does not fill up.
//
// While work keeps coming it checks once a tick, without the lock, so a launch never pays for waking it. When it has
// been idle for a while it parks on a condition variable.
#include "backends/webgpu/device.h"
#include "os/clock.h"
#include "os/exit_guard.h"
#include "os/thread.h"

enum { TICK_NS = 250000, TICKS_BEFORE_PARKING = 40 };

static void flush_if_still_open(webgpu_device *device, uint64_t flushed) {
    if (!exit_guard_enter()) return;
    pthread_mutex_lock(&device->lock);
    if (device->flushed == flushed && !device->open.is_unfinished) submission_try_flush(device);
    pthread_mutex_unlock(&device->lock);
    exit_guard_leave();
}

static void park(webgpu_device *device) {
    struct flush_thread *self = &device->flusher;
    pthread_mutex_lock(&device->lock);
    self->is_parked = true;
    if (!self->has_work && !self->must_stop) pthread_cond_wait(&self->wakes, &device->lock);
    self->is_parked = false;
    pthread_mutex_unlock(&device->lock);
}

static void *flush_old_submissions(void *opened) {
    webgpu_device *device = opened;
    for (uint32_t idle_ticks = TICKS_BEFORE_PARKING; !device->flusher.must_stop; idle_ticks++) {
        if (idle_ticks >= TICKS_BEFORE_PARKING) park(device);
        uint64_t flushed = device->flushed;
        bool had_work = device->flusher.has_work;
        clock_sleep(TICK_NS);
        if (had_work && device->flushed == flushed) flush_if_still_open(device, flushed);
        if (device->flushed != flushed) idle_ticks = 0;
    }
    return NULL;
}

plait_status flush_thread_start(webgpu_device *device) {
    exit_guard_install();
    device->flusher.is_running = thread_start(&device->flusher.thread, "plait-webgpu", flush_old_submissions, device);
    if (device->flusher.is_running) return PLAIT_OK;
    return error_set(PLAIT_ERROR_HOST_MEMORY, "the system refused a thread for device 'webgpu'. Fix: raise the "
                                              "process's limit on threads or memory.");
}

void flush_thread_stop(webgpu_device *device) {
    if (!device->flusher.is_running) return;
    pthread_mutex_lock(&device->lock);
    device->flusher.must_stop = true;
    pthread_cond_signal(&device->flusher.wakes);
    pthread_mutex_unlock(&device->lock);
    pthread_join(device->flusher.thread, NULL);
}
