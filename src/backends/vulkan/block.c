// Makes and destroys blocks of memory.
#include "backends/vulkan/block.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/memory.h"

enum { PIECE_BYTES = 1 << 30 }; // of a sparse buffer: the least that maxMemoryAllocationSize may be

static vk_Result create_buffer(vulkan_device *device, uint64_t size, bool is_sparse, vk_Buffer *out_buffer,
                               vk_MemoryRequirements *out_needs) {
    const queue_family *families = device->adapter->families;
    bool is_shared = families[FAMILY_TRANSFER].queue_count;
    vk_BufferCreateInfo info = {vk_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .flags = is_sparse ? vk_BUFFER_CREATE_SPARSE_BINDING_BIT : 0,
                                .size = size,
                                .usage = vk_BUFFER_USAGE_TRANSFER_SRC_BIT | vk_BUFFER_USAGE_TRANSFER_DST_BIT |
                                         vk_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
                                .sharingMode = is_shared ? vk_SHARING_MODE_CONCURRENT : vk_SHARING_MODE_EXCLUSIVE,
                                .queueFamilyIndexCount = is_shared ? FAMILY_COUNT : 0,
                                .pQueueFamilyIndices =
                                    (uint32_t[]){families[FAMILY_COMPUTE].index, families[FAMILY_TRANSFER].index}};
    vk_Result result = device->vk.CreateBuffer(device->handle, &info, NULL, out_buffer);
    if (result) *out_buffer = NULL;
    if (!result) device->vk.GetBufferMemoryRequirements(device->handle, *out_buffer, out_needs);
    return result;
}

// Vulkan leaves the count of allocations, and the size of a heap, for its caller to keep to.
//
// `owner` is the buffer that takes the whole allocation, or NULL. Unless it is told so, NVIDIA's driver gives memory in
// which random accesses to more than a few MiB take twice as long.
static vk_Result add_allocation(vulkan_device *device, memory_block *block, uint64_t size, memory_type type,
                                vk_Buffer owner) {
    const vulkan_adapter *adapter = device->adapter;
    if (size > adapter->memory.memoryHeaps[adapter->memory.memoryTypes[type.index].heapIndex].size)
        return vk_ERROR_OUT_OF_DEVICE_MEMORY;
    vk_MemoryDedicatedAllocateInfo dedicated = {vk_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = owner};
    vk_MemoryAllocateFlagsInfo flags = {vk_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, &dedicated,
                                        .flags = vk_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    vk_MemoryAllocateInfo info = {vk_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, size, type.index};
    vk_Result result = vk_ERROR_TOO_MANY_OBJECTS;
    if (device->memory.allocation_count++ < adapter->max_allocations)
        result = device->vk.AllocateMemory(device->handle, &info, NULL, &block->allocations[block->allocation_count]);
    if (result) device->memory.allocation_count--;
    if (!result) block->allocation_count++;
    return result;
}

static vk_Result bind_whole(vulkan_device *device, memory_block *block, const vk_MemoryRequirements *needs) {
    memory_type type = device->memory.types[block->use];
    vk_Result result = add_allocation(device, block, needs->size, type, block->buffer);
    if (!result) result = device->vk.BindBufferMemory(device->handle, block->buffer, block->allocations[0], 0);
    if (result || !(type.flags & vk_MEMORY_PROPERTY_HOST_VISIBLE_BIT)) return result;
    return device->vk.MapMemory(device->handle, block->allocations[0], 0, block->size, 0, (void **)&block->host);
}

// Binding sparse memory is work for a queue. It takes the last, which is the least likely to be busy.
static vk_Result bind_piece(vulkan_device *device, vk_Buffer buffer, const vk_SparseMemoryBind *piece) {
    hardware_queue *queue = &device->compute_queues[device->adapter->families[FAMILY_COMPUTE].queue_count - 1];
    vk_BindSparseInfo info = {vk_STRUCTURE_TYPE_BIND_SPARSE_INFO, .bufferBindCount = 1,
                              .pBufferBinds = &(vk_SparseBufferMemoryBindInfo){buffer, 1, piece}};
    vk_FenceCreateInfo fence_info = {.sType = vk_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    vk_Fence bound;
    vk_Result result = device->vk.CreateFence(device->handle, &fence_info, NULL, &bound);
    if (result) return result;
    pthread_mutex_lock(&device->submit_lock);
    result = device->vk.QueueBindSparse(queue->handle, 1, &info, bound);
    pthread_mutex_unlock(&device->submit_lock);
    if (!result) result = device->vk.WaitForFences(device->handle, 1, &bound, true, UINT64_MAX);
    device->vk.DestroyFence(device->handle, bound, NULL);
    return result;
}

static vk_Result bind_in_pieces(vulkan_device *device, memory_block *block, const vk_MemoryRequirements *needs) {
    memory_type type;
    if (!vulkan_adapter_choose_memory(device->adapter, USE_DEVICE, needs->memoryTypeBits, &type))
        return vk_ERROR_OUT_OF_DEVICE_MEMORY;
    vk_Result result = vk_SUCCESS;
    for (uint64_t offset = 0; !result && offset < block->size; offset += PIECE_BYTES) {
        vk_SparseMemoryBind piece = {offset, .size = MIN(needs->size - offset, PIECE_BYTES)};
        result = add_allocation(device, block, piece.size, type, NULL);
        if (!result) piece.memory = block->allocations[block->allocation_count - 1];
        if (!result) result = bind_piece(device, block->buffer, &piece);
    }
    return result;
}

plait_status vulkan_block_create(vulkan_device *device, memory_use use, uint64_t size, uint64_t needed,
                                 memory_block **out_block) {
    bool is_sparse = size > device->adapter->max_allocation_bytes;
    if (is_sparse && use != USE_DEVICE)
        return error_set(PLAIT_ERROR_LIMIT,
                         "%" PRIu64 " bytes that the host can reach are past the driver's maxMemoryAllocationSize, "
                         "which is %" PRIu64 ". Fix: use several smaller buffers, or the device's own memory.",
                         needed, device->adapter->max_allocation_bytes);
    size_t bytes = sizeof(memory_block) + (size / PIECE_BYTES + 1) * sizeof(vk_DeviceMemory);
    memory_block *block = host_allocate(bytes);
    if (!block) return error_host_memory(bytes);
    block->size = size;
    block->use = use;
    vk_MemoryRequirements needs = {0};
    bool has_room =
        !is_sparse || atomic_fetch_add(&device->memory.sparse_bytes, size) + size <= device->adapter->max_sparse_bytes;
    vk_Result result =
        has_room ? create_buffer(device, size, is_sparse, &block->buffer, &needs) : vk_ERROR_OUT_OF_DEVICE_MEMORY;
    if (!result) result = is_sparse ? bind_in_pieces(device, block, &needs) : bind_whole(device, block, &needs);
    if (!result) {
        vk_BufferDeviceAddressInfo info = {vk_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = block->buffer};
        block->address = device->vk.GetBufferDeviceAddress(device->handle, &info);
        *out_block = block;
        return PLAIT_OK;
    }
    vulkan_block_destroy(device, block);
    // The runtime answers a lack of device memory by emptying its pools, which helps here whichever memory ran out.
    if (result == vk_ERROR_OUT_OF_HOST_MEMORY || result == vk_ERROR_MEMORY_MAP_FAILED)
        result = vk_ERROR_OUT_OF_DEVICE_MEMORY;
    const char *kind = use == USE_DEVICE ? "" : " that the host can reach";
    return vulkan_device_error(device, result, vulkan_error(result, "allocate %" PRIu64 " bytes%s", needed, kind));
}

void vulkan_block_destroy(vulkan_device *device, memory_block *block) {
    device->vk.DestroyBuffer(device->handle, block->buffer, NULL);
    for (uint32_t i = 0; i < block->allocation_count; i++)
        device->vk.FreeMemory(device->handle, block->allocations[i], NULL);
    device->memory.allocation_count -= block->allocation_count;
    if (block->size > device->adapter->max_allocation_bytes) device->memory.sparse_bytes -= block->size;
    host_free(block);
}

// All buffers of one usage that are not sparse allow the same memory types, whatever their size.
plait_status vulkan_blocks_choose_types(vulkan_device *device) {
    vk_Buffer sample;
    vk_MemoryRequirements needs;
    vk_Result result = create_buffer(device, sizeof(uint32_t), false, &sample, &needs);
    if (result) return vulkan_check(device, result, "create a buffer");
    device->vk.DestroyBuffer(device->handle, sample, NULL);
    for (memory_use use = 0; use < MEMORY_USE_COUNT; use++)
        if (!vulkan_adapter_choose_memory(device->adapter, use, needs.memoryTypeBits, &device->memory.types[use]))
            return error_set(PLAIT_ERROR_NO_DEVICE,
                             "the driver of %s lacks a memory type that Vulkan promises for buffers. Fix: install a "
                             "newer driver, or use device 'webgpu'.",
                             device->adapter->info.description);
    return PLAIT_OK;
}
