// Sub-allocation. Vulkan may allow only 4,096 allocations, and each is slow to make, so plait cuts its memory from a
// few large blocks (block.h). All of this is safe from any thread.
#ifndef PLAIT_BACKENDS_VULKAN_MEMORY_H
#define PLAIT_BACKENDS_VULKAN_MEMORY_H

#include <pthread.h>

#include "backends/backend.h"
#include "backends/vulkan/adapter.h"

enum { SPAN_CLASSES = 64 };

typedef struct vulkan_memory {
    pthread_mutex_t lock;         // not held while the driver allocates
    struct memory_block **blocks; // in the order of their addresses
    uint32_t block_count, block_capacity;
    _Atomic uint32_t allocation_count; // with those that are being made
    _Atomic uint64_t sparse_bytes;     // likewise
    _Atomic uint64_t blocks_freed;     // after which a command buffer that names one is invalid
    memory_type types[MEMORY_USE_COUNT];
    uint64_t bytes[MEMORY_USE_COUNT];                               // of all blocks
    struct memory_span *free_spans[MEMORY_USE_COUNT][SPAN_CLASSES]; // by the logarithm of their size
} vulkan_memory;

// An address as Vulkan's transfer commands take it.
typedef struct buffer_position {
    vk_Buffer buffer;
    uint64_t offset;
    void *host; // the same byte for the host, or NULL
} buffer_position;

typedef struct vulkan_device vulkan_device;

void vulkan_memory_destroy(vulkan_device *device); // once all has been released

// The size is rounded up, so that a kernel may touch the whole word around any byte.
plait_status vulkan_allocate(vulkan_device *device, memory_use use, uint64_t size, device_memory *out_memory);

// Leaves *released as zeros, and does nothing if it is.
void vulkan_release(vulkan_device *device, device_memory *released);

// Zeros for an address that is in no block.
buffer_position vulkan_locate(vulkan_device *device, uint64_t address);

// The device's address for a pointer into USE_MAPPED memory.
uint64_t vulkan_address_of_mapped(vulkan_device *device, const void *host);

// For USE_STAGING memory: after the host has written its first `size` bytes, and before it reads them.
plait_status vulkan_flush_staging(vulkan_device *device, device_memory memory, uint64_t size);
plait_status vulkan_invalidate_staging(vulkan_device *device, device_memory memory, uint64_t size);

// Whether the device's own memory is mapped, and as quick for the host as any.
static inline bool vulkan_memory_is_unified(const vulkan_memory *memory) {
    return memory->types[USE_DEVICE].flags & vk_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
}

#endif
