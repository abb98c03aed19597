// Memory on a device. Offsets and sizes are in bytes, and need no alignment here.
#ifndef PLAIT_BUFFER_H
#define PLAIT_BUFFER_H

#include "plait/device.h"

// Zero is "no buffer". A handle that was freed, or is another device's, gives PLAIT_ERROR_HANDLE.
typedef struct plait_buffer {
    uint64_t id;
} plait_buffer;

typedef struct plait_buffer_desc {
    uint64_t size;      // may be 0
    const void *data;   // `size` bytes to start with, copied before the call returns; by default zeros
    bool uninitialized; // skip the zeros
    uint64_t reserved[8];
} plait_buffer_desc;

PLAIT_API plait_status plait_buffer_create(plait_device *device, const plait_buffer_desc *desc,
                                           plait_buffer *out_buffer);

// Gives the buffer back to its device's pool. Work already queued on it still completes; the handle is stale from
// now on. Freeing the zero handle does nothing.
PLAIT_API plait_status plait_buffer_free(plait_device *device, plait_buffer buffer);

PLAIT_API plait_status plait_buffer_get_size(plait_device *device, plait_buffer buffer, uint64_t *out_size);

// Takes its place in the queue's order. `data` is the caller's again when the call returns.
PLAIT_API plait_status plait_buffer_write(plait_device *device, plait_buffer buffer, uint64_t offset, const void *data,
                                          uint64_t size);

// Waits for the work queued so far, reporting its failure as plait_wait() does, and reads.
PLAIT_API plait_status plait_buffer_read(plait_device *device, plait_buffer buffer, uint64_t offset, void *out_data,
                                         uint64_t size);

// Queues the read and returns. `out_data` is borrowed until a wait ends other than by time-out, or the device closes.
PLAIT_API plait_status plait_buffer_read_queued(plait_device *device, plait_buffer buffer, uint64_t offset,
                                                void *out_data, uint64_t size);

// Queues setting each byte of the range to `byte`.
PLAIT_API plait_status plait_buffer_fill(plait_device *device, plait_buffer buffer, uint64_t offset, uint8_t byte,
                                         uint64_t size);

// Queues a copy. The ranges may overlap, as for memmove().
PLAIT_API plait_status plait_buffer_copy(plait_device *device, plait_buffer to, uint64_t to_offset, plait_buffer from,
                                         uint64_t from_offset, uint64_t size);

#endif
