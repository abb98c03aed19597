// A block: one VkBuffer and the memory behind it, which memory.c cuts up. That is one allocation, unless the block is
// larger than the driver lets an allocation be. Such a block is a sparse buffer over several, and is never mapped.
#ifndef PLAIT_BACKENDS_VULKAN_BLOCK_H
#define PLAIT_BACKENDS_VULKAN_BLOCK_H

#include "backends/vulkan/device.h"

typedef struct memory_block {
    vk_Buffer buffer;
    uint64_t address, size;
    char *host; // or NULL
    memory_use use;
    uint32_t allocation_count;
    vk_DeviceMemory allocations[];
} memory_block;

// Any lack of memory in the driver is PLAIT_ERROR_DEVICE_MEMORY, with a message about `needed` bytes.
plait_status vulkan_block_create(vulkan_device *device, memory_use use, uint64_t size, uint64_t needed,
                                 memory_block **out_block);
void vulkan_block_destroy(vulkan_device *device, memory_block *block);

// Fills in the device's memory type for each use.
plait_status vulkan_blocks_choose_types(vulkan_device *device);

#endif
