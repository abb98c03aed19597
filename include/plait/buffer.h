// Buffers: memory on a device, which kernels and ops read and write. A write, a fill or a copy is queued in order with
// the kernels, and a read waits for them. Freed memory goes to a pool, so creating a buffer for each use is cheap.
// Offsets and sizes are in bytes, and need no alignment here.
#ifndef PLAIT_BUFFER_H
#define PLAIT_BUFFER_H

#include "plait/device.h"
#include "plait/type.h"

// Zero is "no buffer". A handle that was freed, or is another device's, gives PLAIT_ERROR_HANDLE.
typedef struct plait_buffer {
    uint64_t id;
} plait_buffer;

// On cpu and reference the three are the same memory.
typedef enum plait_memory {
    PLAIT_MEMORY_DEVICE = 0,
    // The device's memory, which can be mapped. On cuda and webgpu, mapping and unmapping copy through pinned memory.
    // On vulkan it is pinned memory itself, and nothing is copied.
    PLAIT_MEMORY_HOST_VISIBLE = 1,
    // The host's pinned memory, which can be mapped with no copy. Kernels reach it across the bus, and
    // plait_buffer_copy() moves it at the bus's speed with no wait. On webgpu it is host-visible memory.
    PLAIT_MEMORY_PINNED = 2,
} plait_memory;

#define PLAIT_MAX_RANK 8

typedef struct plait_buffer_desc {
    uint64_t size;      // may be 0; by default that of the shape
    const void *data;   // `size` bytes to start with, copied before the call returns; by default zeros
    bool uninitialized; // skip the zeros
    // It has no memory of its own, and only recorded steps can use it. It starts afresh in each run of a graph, and may
    // live in registers or share memory with other temporaries.
    bool temporary;
    plait_memory memory;

    // What a mapping says of the bytes. By default they are one row, of PLAIT_U8.
    plait_scalar type;
    uint32_t rank;
    const uint64_t *shape; // `rank` lengths, the outermost first

    // `size` bytes of the caller's to use in place, as they are: on cuda a device pointer, on cpu and reference a host
    // pointer. They are borrowed until `on_release` is called: in some call on the device after the buffer is freed and
    // its work has ended, and never if creating it fails. That function must not call plait.
    void *external;
    void (*on_release)(void *user);
    void *user;
    uint64_t reserved[8];
} plait_buffer_desc;

PLAIT_API plait_status plait_buffer_create(plait_device *device, const plait_buffer_desc *desc,
                                           plait_buffer *out_buffer);

// Gives the buffer back to its device's pool. Work already queued on it still completes; the handle is stale from
// now on. Freeing the zero handle does nothing.
PLAIT_API plait_status plait_buffer_free(plait_device *device, plait_buffer buffer);

PLAIT_API plait_status plait_buffer_get_size(plait_device *device, plait_buffer buffer, uint64_t *out_size);

// Queues the write, in order with other work. `data` is the caller's again when the call returns.
PLAIT_API plait_status plait_buffer_write(plait_device *device, plait_buffer buffer, uint64_t offset, const void *data,
                                          uint64_t size);

// Waits for the work queued so far, reporting its failure as plait_wait() does, and reads.
PLAIT_API plait_status plait_buffer_read(plait_device *device, plait_buffer buffer, uint64_t offset, void *out_data,
                                         uint64_t size);

// Queues the read and returns. `out_data` is borrowed until a wait on this queue ends other than by time-out, or the
// device's last reference and queue are closed. On a GPU a read past 16 MiB waits as plait_buffer_read() does; a copy
// to pinned memory never waits.
PLAIT_API plait_status plait_buffer_read_queued(plait_device *device, plait_buffer buffer, uint64_t offset,
                                                void *out_data, uint64_t size);

// Queues setting each byte of the range to `byte`.
PLAIT_API plait_status plait_buffer_fill(plait_device *device, plait_buffer buffer, uint64_t offset, uint8_t byte,
                                         uint64_t size);

// Queues a copy. The ranges may overlap, as for memmove().
PLAIT_API plait_status plait_buffer_copy(plait_device *device, plait_buffer to, uint64_t to_offset, plait_buffer from,
                                         uint64_t from_offset, uint64_t size);

// A copy from one device to another, in the order of both queues. Between GPUs of cuda that reach each other it is
// direct, and queued. Otherwise it waits for `from_device`, and goes through the host. Only within one queue can it be
// recorded.
PLAIT_API plait_status plait_buffer_copy_between(plait_device *to_device, plait_buffer to, uint64_t to_offset,
                                                 plait_device *from_device, plait_buffer from, uint64_t from_offset,
                                                 uint64_t size);

typedef enum plait_map_access {
    PLAIT_MAP_READ_WRITE = 0,
    PLAIT_MAP_READ = 1,  // the caller writes nothing, so unmapping copies nothing
    PLAIT_MAP_WRITE = 2, // the caller writes every byte before reading it, so mapping copies nothing
} plait_map_access;

typedef struct plait_mapping {
    void *data; // aligned to 16 bytes; it holds until the buffer is unmapped or freed
    uint64_t size;
    plait_scalar type;
    uint32_t rank;
    uint64_t shape[PLAIT_MAX_RANK];
    uint64_t reserved[5];
} plait_mapping;

// For a host-visible or pinned buffer. Waits for this queue, as plait_wait() does, and for each other queue that has
// used the buffer. Until it is unmapped, a dispatch or a transfer on the buffer is an error.
PLAIT_API plait_status plait_buffer_map(plait_device *device, plait_buffer buffer, plait_map_access access,
                                        plait_mapping *out_mapping);

// Work that is queued here from now on sees what the caller wrote.
PLAIT_API plait_status plait_buffer_unmap(plait_device *device, plait_buffer buffer);

// The buffer's address for native code, which must order its own work with plait's: a device pointer on cuda, a host
// pointer on cpu and reference. It holds until the buffer is freed. PLAIT_ERROR_UNSUPPORTED on vulkan and webgpu.
PLAIT_API plait_status plait_buffer_get_native(plait_device *device, plait_buffer buffer, void **out_pointer);

#endif
