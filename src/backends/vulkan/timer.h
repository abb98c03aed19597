// Events, and the timestamp queries of those that are timers. Queries come in pages, which last as long as the device.
#ifndef PLAIT_BACKENDS_VULKAN_TIMER_H
#define PLAIT_BACKENDS_VULKAN_TIMER_H

#include "backends/vulkan/stream.h"

typedef struct vulkan_event {
    stream_point point; // of its last signal; under the device's lock
    // The rest is a timer's.
    timer_slot slot;
    const uint64_t *ticks;
    struct vulkan_event *next_spare;
} vulkan_event;

// `backend_queue` in backend.h has the contracts of these two.
plait_status vulkan_timer_create(backend_device *opened, backend_event **out_event);
plait_status vulkan_timer_elapsed(backend_device *opened, backend_event *from, backend_event *to, uint64_t *out_ns);

void vulkan_timer_release(vulkan_device *device, vulkan_event *timer);
void vulkan_timers_destroy(vulkan_device *device);

// With the stream's lock: has the device note the time at which the work so far ends.
plait_status vulkan_timer_write(vulkan_stream *stream, const vulkan_event *timer);

#endif
