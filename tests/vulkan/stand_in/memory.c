// The stand-in's memory. Of a type that is not coherent the host gets a copy, which only a flush or an invalidation
// joins to the device's bytes.
#include <stdlib.h>
#include <string.h>

#include "vulkan/stand_in/stand_in.h"

// What a VkDeviceMemory that the stand-in gives out points to.
typedef struct allocation {
    VkDeviceMemory memory;
    VkDeviceSize size;
    uint32_t type;
    char *bytes, *hosts_copy;
} allocation;

static bool has_own_types(void) {
    return real.is_least || real.is_discrete;
}

static uint32_t real_type_for(uint32_t type) {
    VkPhysicalDeviceMemoryProperties types;
    real.instance.GetPhysicalDeviceMemoryProperties(real.adapter, &types);
    uint32_t wanted = type == TYPE_LOCAL ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT : VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t index = 0;
    while (!(types.memoryTypes[index].propertyFlags & wanted)) index++;
    return index;
}

static VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo *info, const VkAllocationCallbacks *heap,
                               VkDeviceMemory *out_memory) {
    vulkan_controls *controls = &stand_in_controls;
    int64_t size = (int64_t)info->allocationSize;
    if ((real.is_least && controls->allocations >= LEAST_ALLOCATIONS) || size > LEAST_ALLOCATION_BYTES)
        violation("allocation %lld, of %lld bytes, is past a limit", (long long)controls->allocations, (long long)size);
    VkResult result = injected_failure();
    if (result) return result;
    if (controls->byte_limit && controls->allocated_bytes + size > controls->byte_limit)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateInfo changed = *info;
    if (has_own_types()) changed.memoryTypeIndex = real_type_for(info->memoryTypeIndex);
    allocation *made = malloc(sizeof *made);
    if (!made) return VK_ERROR_OUT_OF_HOST_MEMORY;
    *made = (allocation){.size = info->allocationSize, .type = info->memoryTypeIndex};
    result = real.device.AllocateMemory(device, &changed, heap, &made->memory);
    if (result) return free(made), result;
    controls->allocations++;
    controls->counts.allocations++;
    controls->allocated_bytes += size;
    *out_memory = (VkDeviceMemory)made;
    return VK_SUCCESS;
}

static void FreeMemory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *heap) {
    allocation *made = (allocation *)memory;
    if (!made) return;
    real.device.FreeMemory(device, made->memory, heap);
    stand_in_controls.allocations--;
    stand_in_controls.allocated_bytes -= (int64_t)made->size;
    free(made->hosts_copy);
    free(made);
}

static VkResult MapMemory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                          VkMemoryMapFlags flags, void **out_bytes) {
    allocation *made = (allocation *)memory;
    if (has_own_types() && made->type == TYPE_LOCAL) violation("the host maps memory that it cannot see");
    VkResult result = injected_failure();
    if (!result) result = real.device.MapMemory(device, made->memory, offset, size, flags, out_bytes);
    if (result || !real.is_least || made->type != TYPE_CACHED) return result;
    made->bytes = *out_bytes;
    *out_bytes = made->hosts_copy = calloc(1, made->size);
    return made->hosts_copy ? VK_SUCCESS : VK_ERROR_MEMORY_MAP_FAILED;
}

static VkResult exchange(uint32_t count, const VkMappedMemoryRange *ranges, bool is_flush) {
    VkResult failure = injected_failure();
    for (const VkMappedMemoryRange *range = ranges; !failure && range < ranges + count; range++) {
        const allocation *made = (const allocation *)range->memory;
        if (!made->hosts_copy || (range->offset | range->size) % LARGEST_ATOM ||
            range->offset + range->size > made->size)
            violation("a flush or an invalidation is of coherent memory, or not of its whole atoms");
        char *devices = made->bytes + range->offset, *hosts = made->hosts_copy + range->offset;
        memcpy(is_flush ? devices : hosts, is_flush ? hosts : devices, range->size);
    }
    return failure;
}

static VkResult FlushMappedMemoryRanges(__attribute__((unused)) VkDevice device, uint32_t count,
                                        const VkMappedMemoryRange *ranges) {
    stand_in_controls.counts.flushes++;
    return exchange(count, ranges, true);
}

static VkResult InvalidateMappedMemoryRanges(__attribute__((unused)) VkDevice device, uint32_t count,
                                             const VkMappedMemoryRange *ranges) {
    stand_in_controls.counts.invalidations++;
    return exchange(count, ranges, false);
}

static VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo *info, const VkAllocationCallbacks *heap,
                             VkBuffer *out_buffer) {
    VkBufferCreateInfo changed = *info;
    if (real.is_discrete && (info->sharingMode != VK_SHARING_MODE_CONCURRENT || info->queueFamilyIndexCount != 2))
        violation("a buffer is not shared between the two queue families");
    if (real.is_discrete) changed.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    VkResult result = injected_failure();
    if (!result) result = real.device.CreateBuffer(device, &changed, heap, out_buffer);
    stand_in_controls.objects += !result;
    return result;
}

static void GetBufferMemoryRequirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements *out) {
    real.device.GetBufferMemoryRequirements(device, buffer, out);
    if (has_own_types()) out->memoryTypeBits = (1u << TYPE_COUNT) - 1;
}

static VkResult BindBufferMemory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    VkResult failure = injected_failure();
    return failure ? failure : real.device.BindBufferMemory(device, buffer, ((allocation *)memory)->memory, offset);
}

// A device with pretended queues has no sparse binding.
static VkResult QueueBindSparse(VkQueue queue, uint32_t count, const VkBindSparseInfo *info, VkFence fence) {
    if (count != 1 || info->bufferBindCount != 1 || info->pBufferBinds->bindCount != 1)
        violation("the stand-in binds only one piece at a time");
    VkSparseMemoryBind piece = *info->pBufferBinds->pBinds;
    piece.memory = ((allocation *)piece.memory)->memory;
    VkBindSparseInfo changed = *info;
    changed.pBufferBinds = &(VkSparseBufferMemoryBindInfo){info->pBufferBinds->buffer, 1, &piece};
    return real.device.QueueBindSparse(queue, 1, &changed, fence);
}

const replacement memory_replacements[] = {REPLACE(AllocateMemory),
                                           REPLACE(FreeMemory),
                                           REPLACE(MapMemory),
                                           REPLACE(FlushMappedMemoryRanges),
                                           REPLACE(InvalidateMappedMemoryRanges),
                                           REPLACE(CreateBuffer),
                                           REPLACE(GetBufferMemoryRequirements),
                                           REPLACE(BindBufferMemory),
                                           REPLACE(QueueBindSparse),
                                           {0}};
