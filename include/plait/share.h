// Buffers that another library works on too, such as PyTorch or NumPy, with the two sides' work kept in order.
//
// On cuda, each call's work on a shared buffer follows what CUDA's default stream has so far, and that stream's later
// work follows it. A queue that runs on a stream of the caller's is left to that stream's order. On cpu and reference
// the other library has no queue, so call plait_wait_for_shared() after each call that queues work.
#ifndef PLAIT_SHARE_H
#define PLAIT_SHARE_H

#include "plait/buffer.h"

// The buffer is shared until it has been unshared as often, or is freed. PLAIT_ERROR_UNSUPPORTED on vulkan and webgpu.
PLAIT_API plait_status plait_buffer_share(plait_device *device, plait_buffer buffer);

// Later work on the buffer, or on its memory once it is freed, follows what the other library has queued so far.
PLAIT_API plait_status plait_buffer_unshare(plait_device *device, plait_buffer buffer);

// For a library that orders its work by itself, on streams that plait is not told of.
#define PLAIT_ANY_STREAM ((void *)-1)

// Lends a range of a shared buffer to the other library, whose `stream` then follows the work queued so far. That is a
// CUstream, or NULL for the default one, and need only last for this call. In a recording it counts as a read.
PLAIT_API plait_status plait_buffer_lend(plait_device *device, plait_buffer buffer, uint64_t offset, uint64_t size,
                                         void *stream);

// Whether this thread has queued work on a shared buffer of cpu or reference since it last called the next function.
// It takes no lock.
PLAIT_API bool plait_shared_work_is_due(void);

// If such work of the device's is still queued, it is plait_wait_unless() with no time-out. Otherwise it returns at
// once.
PLAIT_API plait_status plait_wait_for_shared(plait_device *device, plait_gives_up *gives_up, void *user);

#endif
