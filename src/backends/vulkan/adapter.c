// Reads one physical device: its limits, its subgroups, and the queue families and memory types that plait will use.
#include "backends/vulkan/adapter.h"

#include <stdio.h>
#include <sys/param.h>

#include "backends/vulkan/matrices.h"
#include "compiler/emit/spirv/spirv.h"

enum {
    MAX_FAMILIES = 16,
    MAX_PRIVATE_BYTES = 32 << 10,    // Vulkan states no limit, and WGSL promises half of this
    NVIDIA_PRIVATE_BYTES = 12 << 10, // its compiler fails on 16,000 bytes
    BLOCK_SLACK = 256,               // by which memory.c may have to align the start of a block
    LEAST_SUBGROUP_SIZE = 4,         // of a driver that does not tell
    TESTED_LAVAPIPE = VULKAN_VERSION(26, 2),
};

typedef struct device_properties {
    vk_PhysicalDeviceProperties2 head;
    vk_PhysicalDeviceVulkan11Properties v11;
    vk_PhysicalDeviceVulkan12Properties v12;
    vk_PhysicalDeviceSubgroupSizeControlProperties size_control; // zeros where the driver lacks it
    vk_PhysicalDeviceMaintenance4Properties maintenance4;        // likewise
} device_properties;

static void read_properties(const vulkan_adapter *adapter, device_properties *out) {
    *out = (device_properties){
        .head = {vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &out->v11},
        .v11 = {vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, .pNext = &out->v12},
        .v12.sType = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
        .size_control.sType = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES,
        .maintenance4.sType = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
    };
    void **end = &out->v12.pNext;
    if (vulkan_adapter_has(adapter, EXTENSION_SUBGROUP_SIZE_CONTROL))
        *end = &out->size_control, end = &out->size_control.pNext;
    if (vulkan_adapter_has(adapter, EXTENSION_MAINTENANCE_4)) *end = &out->maintenance4;
    adapter->instance->vk.GetPhysicalDeviceProperties2(adapter->handle, &out->head);
}

static void read_identity(vulkan_adapter *adapter, const device_properties *all) {
    const vk_PhysicalDeviceProperties *basic = &all->head.properties;
    snprintf(adapter->info.version, sizeof adapter->info.version, "Vulkan %u.%u, %.100s %.120s",
             VULKAN_MAJOR(basic->apiVersion), VULKAN_MINOR(basic->apiVersion), all->v12.driverName,
             all->v12.driverInfo);
    char *end = adapter->identity;
    end += sprintf(end, "vulkan %x:%x\ndriver %u %x, cache ", basic->vendorID, basic->deviceID, all->v12.driverID,
                   basic->driverVersion);
    for (size_t i = 0; i < sizeof basic->pipelineCacheUUID; i++)
        end += sprintf(end, "%02x", basic->pipelineCacheUUID[i]);
    sprintf(end, ", subgroups of %u", adapter->spirv.subgroup_size);
}

// Queue families

// The first family that has all the `wanted` abilities, and the fewest of the `unwanted`.
static uint32_t find_family(const vk_QueueFamilyProperties *families, uint32_t count, uint32_t wanted,
                            uint32_t unwanted) {
    uint32_t best = count;
    for (uint32_t i = 0; i < count; i++) {
        if ((families[i].queueFlags & wanted) != wanted) continue;
        int extras = __builtin_popcount(families[i].queueFlags & unwanted);
        if (best == count || extras < __builtin_popcount(families[best].queueFlags & unwanted)) best = i;
    }
    return best;
}

// A family without graphics leaves the desktop responsive. One for transfers alone stands for the DMA engines, which
// copy while kernels run.
static plait_status choose_families(vulkan_adapter *adapter) {
    vk_QueueFamilyProperties families[MAX_FAMILIES];
    uint32_t count = COUNT_OF(families);
    adapter->instance->vk.GetPhysicalDeviceQueueFamilyProperties(adapter->handle, &count, families);
    uint32_t compute = find_family(families, count, vk_QUEUE_COMPUTE_BIT, vk_QUEUE_GRAPHICS_BIT);
    if (compute == count)
        return error_set(PLAIT_ERROR_NO_DEVICE, "%s has no queue for compute work. Fix: use another device.",
                         adapter->info.description);
    adapter->families[FAMILY_COMPUTE] = (queue_family){compute, MIN(families[compute].queueCount, MAX_COMPUTE_QUEUES)};
    if (!(families[compute].queueFlags & vk_QUEUE_SPARSE_BINDING_BIT))
        adapter->enabled.head.features.sparseBinding = false;
    adapter->timestamp_bits = families[compute].timestampValidBits;
    uint32_t transfer =
        find_family(families, count, vk_QUEUE_TRANSFER_BIT, ~(vk_QUEUE_TRANSFER_BIT | vk_QUEUE_SPARSE_BINDING_BIT));
    if (transfer < count && !(families[transfer].queueFlags & (vk_QUEUE_COMPUTE_BIT | vk_QUEUE_GRAPHICS_BIT)))
        adapter->families[FAMILY_TRANSFER] =
            (queue_family){transfer, MIN(families[transfer].queueCount, MAX_TRANSFER_QUEUES)};
    return PLAIT_OK;
}

// Memory types

enum {
    LOCAL = vk_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = vk_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = vk_MEMORY_PROPERTY_HOST_COHERENT_BIT | VISIBLE,
    CACHED = vk_MEMORY_PROPERTY_HOST_CACHED_BIT | VISIBLE,
};

// Vulkan lists a type before those that have its properties and more, and promises each buffer one that is LOCAL and
// one that is COHERENT. A GPU that is not discrete may have *unified* memory, which is all of these at once.
bool vulkan_adapter_choose_memory(const vulkan_adapter *adapter, memory_use use, uint32_t allowed,
                                  memory_type *out_type) {
    static const uint32_t best_first[MEMORY_USE_COUNT][3] = {
        [USE_DEVICE] = {LOCAL | COHERENT | CACHED, LOCAL},
        [USE_MAPPED] = {COHERENT | CACHED, COHERENT},
        [USE_STAGING] = {COHERENT | CACHED, CACHED, COHERENT},
        [USE_ARGUMENTS] = {LOCAL | COHERENT, COHERENT},
    };
    bool skips_unified = use == USE_DEVICE && adapter->type == vk_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    for (size_t choice = skips_unified; choice < COUNT_OF(best_first[use]) && best_first[use][choice]; choice++) {
        uint32_t wanted = best_first[use][choice];
        for (uint32_t i = 0; i < adapter->memory.memoryTypeCount; i++) {
            uint32_t flags = adapter->memory.memoryTypes[i].propertyFlags;
            if (!(allowed >> i & 1) || (flags & wanted) != wanted || flags & ~(LOCAL | COHERENT | CACHED)) continue;
            *out_type = (memory_type){i, wanted == LOCAL ? LOCAL : flags}; // what is slow to read is not mapped
            return true;
        }
    }
    return false;
}

// Limits

static void read_limits(vulkan_adapter *adapter, const device_properties *all) {
    const vk_PhysicalDeviceLimits *limits = &all->head.properties.limits;
    plait_device_info *info = &adapter->info;
    memory_type own = {0};
    adapter->instance->vk.GetPhysicalDeviceMemoryProperties(adapter->handle, &adapter->memory);
    vulkan_adapter_choose_memory(adapter, USE_DEVICE, UINT32_MAX, &own);
    info->memory_bytes = adapter->memory.memoryHeaps[adapter->memory.memoryTypes[own.index].heapIndex].size;
    bool is_nvidias = all->v12.driverID == vk_DRIVER_ID_NVIDIA_PROPRIETARY;
    adapter->max_allocation_bytes = all->v11.maxMemoryAllocationSize;
    uint64_t buffer_bytes =
        all->maintenance4.maxBufferSize ? all->maintenance4.maxBufferSize : adapter->max_allocation_bytes;
    if (adapter->enabled.head.features.sparseBinding) adapter->max_sparse_bytes = limits->sparseAddressSpaceSize;
    uint64_t bound_bytes = MAX(adapter->max_allocation_bytes, adapter->max_sparse_bytes);
    uint64_t block_bytes = MIN(info->memory_bytes, MIN(buffer_bytes, bound_bytes));
    info->limits = (plait_limits){.max_buffer_bytes = (block_bytes / BLOCK_SLACK - 1) * BLOCK_SLACK,
                                  .max_workgroup_bytes = limits->maxComputeSharedMemorySize,
                                  .max_private_bytes = is_nvidias ? NVIDIA_PRIVATE_BYTES : MAX_PRIVATE_BYTES,
                                  .max_workgroup_invocations = limits->maxComputeWorkGroupInvocations};
    for (int axis = 0; axis < 3; axis++) {
        info->limits.max_workgroup_size[axis] = limits->maxComputeWorkGroupSize[axis];
        adapter->max_groups[axis] = limits->maxComputeWorkGroupCount[axis];
    }
    adapter->max_allocations = limits->maxMemoryAllocationCount;
    adapter->ns_per_tick = limits->timestampPeriod;
    adapter->spirv.push_constant_bytes = MIN(limits->maxPushConstantsSize, SPIRV_MAX_PUSHED_WORDS * 4);
    info->features |= PLAIT_FEATURE_INT64 | (adapter->enabled.head.features.shaderFloat64 ? PLAIT_FEATURE_F64 : 0) |
                      (adapter->timestamp_bits ? PLAIT_FEATURE_TIMING : 0);
}

static void read_float_controls(vulkan_adapter *adapter, const vk_PhysicalDeviceVulkan12Properties *v12) {
    bool is_f16_independent = v12->denormBehaviorIndependence == vk_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL &&
                              v12->roundingModeIndependence == vk_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
    uint32_t *features = &adapter->spirv.features;
    if (*features & SPIRV_F16 && is_f16_independent && v12->shaderRoundingModeRTEFloat16 &&
        v12->shaderDenormPreserveFloat16 && v12->shaderSignedZeroInfNanPreserveFloat16)
        *features |= SPIRV_F16_EXACT;
    if (v12->shaderSignedZeroInfNanPreserveFloat32) *features |= SPIRV_F32_KEEPS_SPECIALS;
    if (v12->shaderSignedZeroInfNanPreserveFloat64) *features |= SPIRV_F64_KEEPS_SPECIALS;
}

// A driver without size control reports one size, but may run a pipeline on fewer lanes, as Intel's do.
static void read_subgroups(vulkan_adapter *adapter, const device_properties *all) {
    enum {
        NEEDED = vk_SUBGROUP_FEATURE_BASIC_BIT | vk_SUBGROUP_FEATURE_BALLOT_BIT | vk_SUBGROUP_FEATURE_SHUFFLE_BIT |
                 vk_SUBGROUP_FEATURE_ARITHMETIC_BIT
    };
    adapter->emulated_matrix_lanes = 1;
    if ((all->v11.subgroupSupportedOperations & NEEDED) != NEEDED || all->v11.subgroupSize < LEAST_SUBGROUP_SIZE ||
        !(all->v11.subgroupSupportedStages & vk_SHADER_STAGE_COMPUTE_BIT) ||
        !adapter->enabled.v12.shaderSubgroupExtendedTypes)
        return;
    const vk_PhysicalDeviceSubgroupSizeControlProperties *control = &all->size_control;
    plait_limits *limits = &adapter->info.limits;
    uint32_t least = control->minSubgroupSize ? control->minSubgroupSize : LEAST_SUBGROUP_SIZE;
    adapter->pins_subgroup_size = least < control->maxSubgroupSize &&
                                  adapter->enabled.size_control.subgroupSizeControl &&
                                  control->requiredSubgroupSizeStages & vk_SHADER_STAGE_COMPUTE_BIT;
    if (adapter->pins_subgroup_size) {
        least = MAX(least, MIN(IR_SUBGROUP_LANES, control->maxSubgroupSize));
        uint64_t invocations = (uint64_t)least * control->maxComputeWorkgroupSubgroups;
        limits->max_workgroup_invocations = (uint32_t)MIN(limits->max_workgroup_invocations, invocations);
    }
    if (adapter->pins_subgroup_size || least == control->maxSubgroupSize)
        limits->subgroup_size = adapter->spirv.subgroup_size = least;
    adapter->emulated_matrix_lanes = limits->subgroup_size == IR_SUBGROUP_LANES ? 0 : MIN(least, IR_SUBGROUP_LANES);
    adapter->info.features |= PLAIT_FEATURE_SUBGROUPS;
}

// The whole adapter

plait_status vulkan_adapter_read(const vulkan_instance *instance, vk_PhysicalDevice handle, vulkan_adapter *out) {
    vk_PhysicalDeviceProperties basic;
    instance->vk.GetPhysicalDeviceProperties(handle, &basic);
    *out = (vulkan_adapter){instance, handle, .type = basic.deviceType,
                            .info.is_gpu = basic.deviceType != vk_PHYSICAL_DEVICE_TYPE_CPU};
    snprintf(out->info.description, sizeof out->info.description, "%.200s%s", basic.deviceName,
             out->info.is_gpu ? "" : ", in software");
    if (basic.apiVersion < VULKAN_VERSION(1, 2))
        return error_set(PLAIT_ERROR_NO_DEVICE,
                         "the driver of %s offers Vulkan %u.%u, and plait needs 1.2. Fix: install a newer driver, or "
                         "use device 'webgpu'.",
                         out->info.description, VULKAN_MAJOR(basic.apiVersion), VULKAN_MINOR(basic.apiVersion));
    plait_status status = vulkan_features_choose(out, basic.apiVersion);
    if (status == PLAIT_OK) status = choose_families(out);
    if (status != PLAIT_OK) return status;
    device_properties all;
    read_properties(out, &all);
    out->spirv.is_lavapipe = all.v12.driverID == vk_DRIVER_ID_MESA_LLVMPIPE;
    out->may_truncate_loops = out->spirv.is_lavapipe && basic.driverVersion < TESTED_LAVAPIPE;
    out->needs_compiler_device = all.v12.driverID == vk_DRIVER_ID_NVIDIA_PROPRIETARY;
    read_limits(out, &all);
    read_float_controls(out, &all.v12);
    read_subgroups(out, &all);
    read_identity(out, &all);
    return vulkan_matrices_list(out);
}
