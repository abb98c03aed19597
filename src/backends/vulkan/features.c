// Chooses which of a driver's extensions and features to enable, and tells the SPIR-V emitter of them.
#include <string.h>

#include "backends/vulkan/adapter.h"
#include "base/memory.h"

#define AT(member) offsetof(vulkan_features, member)

static const struct {
    const char *name;
    size_t features; // the offset of its struct of features, or 0
    uint32_t features_type;
    bool is_in_1_3;
} extensions[EXTENSION_COUNT] = {
    [EXTENSION_SUBGROUP_SIZE_CONTROL] = {"VK_EXT_subgroup_size_control", AT(size_control),
                                         vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, true},
    [EXTENSION_ATOMIC_FLOAT] = {"VK_EXT_shader_atomic_float", AT(atomic_float),
                                .features_type = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT},
    [EXTENSION_MAXIMAL_RECONVERGENCE] =
        {"VK_KHR_shader_maximal_reconvergence", AT(reconvergence),
         .features_type = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR},
    [EXTENSION_FMA] = {"VK_KHR_shader_fma", AT(fma),
                       .features_type = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FMA_FEATURES_KHR},
    [EXTENSION_COOPERATIVE_MATRIX] = {"VK_KHR_cooperative_matrix", AT(cooperative),
                                      .features_type =
                                          vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR},
    [EXTENSION_BFLOAT16] = {"VK_KHR_shader_bfloat16", AT(bfloat16),
                            .features_type = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR},
    [EXTENSION_CALIBRATED_TIMESTAMPS] = {.name = "VK_EXT_calibrated_timestamps"},
    [EXTENSION_MAINTENANCE_4] = {"VK_KHR_maintenance4", .is_in_1_3 = true},
    [EXTENSION_PORTABILITY_SUBSET] = {.name = "VK_KHR_portability_subset"},
};

static const struct {
    size_t member;
    const char *name;
} required[] = {
    {AT(v12.bufferDeviceAddress), "bufferDeviceAddress"},
    {AT(v12.timelineSemaphore), "timelineSemaphore"},
    {AT(v12.vulkanMemoryModel), "vulkanMemoryModel"},
    {AT(head.features.shaderInt64), "shaderInt64"},
};

// A row's one or two members are enabled together or not at all.
static const struct {
    size_t members[2];
    uint32_t tells; // a spirv_feature, or 0
} optional[] = {
    {{AT(v12.storageBuffer8BitAccess), AT(v12.shaderInt8)}, SPIRV_8_BIT},
    {{AT(v11.storageBuffer16BitAccess), AT(head.features.shaderInt16)}, SPIRV_16_BIT},
    {{AT(v12.shaderFloat16)}, SPIRV_F16},
    {{AT(v12.shaderBufferInt64Atomics)}, SPIRV_BUFFER_ATOMICS_64},
    {{AT(v12.shaderSharedInt64Atomics)}, SPIRV_WORKGROUP_ATOMICS_64},
    {{AT(atomic_float.shaderBufferFloat32AtomicAdd), AT(atomic_float.shaderBufferFloat32Atomics)},
     SPIRV_BUFFER_ATOMIC_ADD_F32},
    {{AT(atomic_float.shaderBufferFloat64AtomicAdd), AT(atomic_float.shaderBufferFloat64Atomics)},
     SPIRV_BUFFER_ATOMIC_ADD_F64},
    {{AT(size_control.computeFullSubgroups)}, SPIRV_FULL_SUBGROUPS},
    {{AT(reconvergence.shaderMaximalReconvergence)}, SPIRV_MAXIMAL_RECONVERGENCE},
    {{AT(fma.shaderFmaFloat32)}, SPIRV_FMA_F32},
    {{AT(fma.shaderFmaFloat64)}, SPIRV_FMA_F64},
    {{AT(head.features.shaderFloat64)}, 0},
    {{AT(head.features.sparseBinding)}, 0},
    {{AT(v12.shaderSubgroupExtendedTypes)}, 0},
    {{AT(v12.vulkanMemoryModelDeviceScope)}, 0},
    {{AT(size_control.subgroupSizeControl)}, 0},
    {{AT(cooperative.cooperativeMatrix)}, 0},
    {{AT(bfloat16.shaderBFloat16Type), AT(bfloat16.shaderBFloat16CooperativeMatrix)}, 0},
};

static uint32_t *member_at(vulkan_features *features, size_t offset) {
    return (uint32_t *)((char *)features + offset);
}

// Every struct of a chain starts as `head` does.
static void link_struct(vulkan_features *features, size_t offset, uint32_t type) {
    char *start = (char *)features + offset;
    memcpy(start, &type, sizeof type);
    memcpy(start + AT(head.pNext), &features->head.pNext, sizeof(void *));
    features->head.pNext = start;
}

void vulkan_features_chain(const vulkan_adapter *adapter, vulkan_features *features) {
    features->head.sType = vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    features->head.pNext = NULL;
    link_struct(features, AT(v11), vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    link_struct(features, AT(v12), vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    for (vulkan_extension each = 0; each < EXTENSION_COUNT; each++)
        if (extensions[each].features && vulkan_adapter_has(adapter, each))
            link_struct(features, extensions[each].features, extensions[each].features_type);
}

uint32_t vulkan_extension_names(const vulkan_adapter *adapter, const char *out_names[EXTENSION_COUNT]) {
    uint32_t count = 0;
    for (vulkan_extension each = 0; each < EXTENSION_COUNT; each++)
        if ((adapter->listed_extensions & ~adapter->core_extensions) >> each & 1)
            out_names[count++] = extensions[each].name;
    return count;
}

static plait_status find_extensions(vulkan_adapter *adapter, uint32_t api_version) {
    const vk_instance_calls *vk = &adapter->instance->vk;
    uint32_t count = 0;
    vk_Result result = vk->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, NULL);
    size_t size = ((size_t)count + 1) * sizeof(vk_ExtensionProperties);
    vk_ExtensionProperties *listed = host_allocate(size);
    if (!listed) return error_host_memory(size);
    if (result >= 0) result = vk->EnumerateDeviceExtensionProperties(adapter->handle, NULL, &count, listed);
    for (vulkan_extension each = 0; result >= 0 && each < EXTENSION_COUNT; each++) {
        if (extensions[each].is_in_1_3 && api_version >= VULKAN_VERSION(1, 3)) adapter->core_extensions |= 1u << each;
        for (uint32_t i = 0; i < count; i++)
            if (strcmp(listed[i].extensionName, extensions[each].name) == 0) adapter->listed_extensions |= 1u << each;
    }
    host_free(listed);
    return result < 0 ? vulkan_error(result, "list the extensions of %s", adapter->info.description) : PLAIT_OK;
}

plait_status vulkan_features_choose(vulkan_adapter *adapter, uint32_t api_version) {
    plait_status status = find_extensions(adapter, api_version);
    if (status != PLAIT_OK) return status;
    vulkan_features offered = {0};
    vulkan_features_chain(adapter, &offered);
    adapter->instance->vk.GetPhysicalDeviceFeatures2(adapter->handle, &offered.head);
    for (size_t i = 0; i < COUNT_OF(required); i++) {
        if (!*member_at(&offered, required[i].member))
            return error_set(PLAIT_ERROR_NO_DEVICE,
                             "the driver of %s lacks the feature %s. Fix: install a newer driver, or use device "
                             "'webgpu'.",
                             adapter->info.description, required[i].name);
        *member_at(&adapter->enabled, required[i].member) = true;
    }
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        size_t first = optional[i].members[0], second = optional[i].members[1] ? optional[i].members[1] : first;
        if (!*member_at(&offered, first) || !*member_at(&offered, second)) continue;
        *member_at(&adapter->enabled, first) = *member_at(&adapter->enabled, second) = true;
        adapter->spirv.features |= optional[i].tells;
    }
    return PLAIT_OK;
}
