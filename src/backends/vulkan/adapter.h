// An adapter: one of Vulkan's physical devices, with all that plait decides about it before it is opened. adapters.c
// lists them, features.c chooses what to enable, and adapter.c reads their limits, queues and memory types.
#ifndef PLAIT_BACKENDS_VULKAN_ADAPTER_H
#define PLAIT_BACKENDS_VULKAN_ADAPTER_H

#include "backends/vulkan/loader.h"
#include "compiler/ir/opaque_matrix.h"
#include "compiler/target.h"

// An extension that is enabled wherever the driver has it.
typedef enum vulkan_extension {
    EXTENSION_SUBGROUP_SIZE_CONTROL,
    EXTENSION_ATOMIC_FLOAT,
    EXTENSION_MAXIMAL_RECONVERGENCE,
    EXTENSION_FMA,
    EXTENSION_COOPERATIVE_MATRIX,
    EXTENSION_BFLOAT16,
    EXTENSION_CALIBRATED_TIMESTAMPS, // with which the timestamps of different queues can be compared
    EXTENSION_MAINTENANCE_4,         // which tells the largest buffer
    EXTENSION_PORTABILITY_SUBSET,    // which must be enabled where it is listed
    EXTENSION_COUNT,
} vulkan_extension;

typedef struct vulkan_features {
    vk_PhysicalDeviceFeatures2 head;
    vk_PhysicalDeviceVulkan11Features v11;
    vk_PhysicalDeviceVulkan12Features v12;
    vk_PhysicalDeviceSubgroupSizeControlFeatures size_control;
    vk_PhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    vk_PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence;
    vk_PhysicalDeviceShaderFmaFeaturesKHR fma;
    vk_PhysicalDeviceCooperativeMatrixFeaturesKHR cooperative;
    vk_PhysicalDeviceShaderBfloat16FeaturesKHR bfloat16;
} vulkan_features;

// What memory is used for. Each use has a memory type, and blocks of its own.
typedef enum memory_use {
    USE_DEVICE,    // MEMORY_DEVICE
    USE_MAPPED,    // MEMORY_MAPPED. Always coherent, since the host and the device write neighbouring bytes of it
    USE_STAGING,   // for transfers of the caller's ordinary memory: cached if it can be, and so maybe not coherent
    USE_ARGUMENTS, // and constant tables, which only the host writes: coherent, and the device's own if it can be
    MEMORY_USE_COUNT,
} memory_use;

typedef struct memory_type {
    uint32_t index, flags; // the second has vk_MEMORY_PROPERTY_ bits
} memory_type;

// The kinds of queue family that plait uses.
enum { FAMILY_COMPUTE, FAMILY_TRANSFER, FAMILY_COUNT };
enum { MAX_COMPUTE_QUEUES = 4, MAX_TRANSFER_QUEUES = 2 };

typedef struct queue_family {
    uint32_t index;
    uint32_t queue_count; // that plait takes; 0 where there is no family for transfers alone
} queue_family;

typedef struct vulkan_adapter {
    const vulkan_instance *instance;
    vk_PhysicalDevice handle;
    plait_device_info info;
    char refusal[512];  // why plait cannot use it, with the fix; or empty
    char identity[192]; // what decides whether the driver can use a pipeline cache's data

    uint32_t listed_extensions, core_extensions; // 1 << vulkan_extension
    vulkan_features enabled;                     // not chained
    spirv_target spirv;
    uint32_t emulated_matrix_lanes;
    plait_matrix_product products[IR_PORTABLE_PRODUCT_COUNT];
    bool pins_subgroup_size;    // the driver would otherwise choose among several
    bool may_truncate_loops;    // as older lavapipes do; only a probe can tell
    bool needs_compiler_device; // see program.c

    queue_family families[FAMILY_COUNT];
    uint32_t max_groups[3];
    uint64_t max_allocation_bytes;
    uint64_t max_sparse_bytes; // of all the buffers that are larger than that; 0 where there can be none
    uint32_t max_allocations;
    uint32_t timestamp_bits;
    float ns_per_tick;
    uint32_t type; // a vk_PHYSICAL_DEVICE_TYPE_
    vk_PhysicalDeviceMemoryProperties memory;
} vulkan_adapter;

// The best come first, and those with a refusal last. They last as long as the process. With none it gives
// PLAIT_ERROR_NO_DEVICE.
plait_status vulkan_adapters_list(const vulkan_adapter **out_adapters, uint32_t *out_count);

// Gives PLAIT_ERROR_NO_DEVICE, with the reason and the fix, for a device that plait cannot use.
plait_status vulkan_adapter_read(const vulkan_instance *instance, vk_PhysicalDevice handle, vulkan_adapter *out);

// The best memory type for that use, among those that have a bit in `allowed`. False if there is none.
bool vulkan_adapter_choose_memory(const vulkan_adapter *adapter, memory_use use, uint32_t allowed,
                                  memory_type *out_type);

// features.c

static inline bool vulkan_adapter_has(const vulkan_adapter *adapter, vulkan_extension extension) {
    return (adapter->listed_extensions | adapter->core_extensions) >> extension & 1;
}

// Fills in the extensions, `enabled`, and the features in `spirv` that follow from it alone.
plait_status vulkan_features_choose(vulkan_adapter *adapter, uint32_t api_version);

// Links the structs that the adapter knows, for vkGetPhysicalDeviceFeatures2() or vkCreateDevice().
void vulkan_features_chain(const vulkan_adapter *adapter, vulkan_features *features);

// The names of the extensions to enable, of which it gives the count.
uint32_t vulkan_extension_names(const vulkan_adapter *adapter, const char *out_names[EXTENSION_COUNT]);

#endif
