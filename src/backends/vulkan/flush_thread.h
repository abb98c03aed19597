// The thread that flushes a batch which nobody waits for and which does not fill up.
#ifndef PLAIT_BACKENDS_VULKAN_FLUSH_THREAD_H
#define PLAIT_BACKENDS_VULKAN_FLUSH_THREAD_H

#include "backends/vulkan/stream.h"

// ticker_stop() of the device's `flusher` ends it.
plait_status vulkan_flush_thread_start(vulkan_device *device);

// With the stream's lock: has its open batch flushed within about half a millisecond.
void vulkan_flush_soon(vulkan_stream *stream);

#endif
