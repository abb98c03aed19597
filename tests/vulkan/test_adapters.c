// What the back end decides about drivers that are not here, from made-up answers to its questions.
#include <string.h>

#include "backends/vulkan/adapter.h"
#include "support/test.h"

enum {
    LOCAL = vk_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = vk_MEMORY_PROPERTY_HOST_VISIBLE_BIT,
    COHERENT = vk_MEMORY_PROPERTY_HOST_COHERENT_BIT | VISIBLE,
    CACHED = vk_MEMORY_PROPERTY_HOST_CACHED_BIT | VISIBLE,
    PROTECTED = 0x20,
    ALL_WORK = vk_QUEUE_GRAPHICS_BIT | vk_QUEUE_COMPUTE_BIT | vk_QUEUE_TRANSFER_BIT,
    VIDEO = 0x20,
};

// Its address is the physical device's handle. Lists end in zeros.
typedef struct driver {
    uint32_t minor_version;
    bool is_discrete, lacks_addresses, cannot_pin;
    const char *extension;
    uint32_t least_lanes, most_lanes, most_subgroups;
    uint32_t memory_types[6];
    vk_QueueFamilyProperties families[5];
} driver;

static void *find_in_chain(void *chain, uint32_t type) {
    vk_PhysicalDeviceFeatures2 *each = chain;
    while (each && each->sType != type) each = each->pNext;
    return each;
}

static void get_properties(vk_PhysicalDevice handle, vk_PhysicalDeviceProperties *out) {
    const driver *own = (const driver *)handle;
    *out = (vk_PhysicalDeviceProperties){
        VULKAN_VERSION(1, own->minor_version),
        .deviceType = own->is_discrete ? vk_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : vk_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .deviceName = "a made-up GPU",
        .limits = {.maxPushConstantsSize = 4096, .maxComputeWorkGroupInvocations = 1024}};
}

static void get_more_properties(vk_PhysicalDevice handle, vk_PhysicalDeviceProperties2 *out) {
    const driver *own = (const driver *)handle;
    get_properties(handle, &out->properties);
    vk_PhysicalDeviceVulkan11Properties *v11 =
        find_in_chain(out, vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    v11->subgroupSize = own->most_lanes;
    v11->subgroupSupportedStages = v11->subgroupSupportedOperations = UINT32_MAX;
    v11->maxMemoryAllocationSize = 1 << 30;
    vk_PhysicalDeviceSubgroupSizeControlProperties *control =
        find_in_chain(out, vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    if (!control) return;
    control->minSubgroupSize = own->least_lanes;
    control->maxSubgroupSize = own->most_lanes;
    control->maxComputeWorkgroupSubgroups = own->most_subgroups ? own->most_subgroups : UINT32_MAX;
    control->requiredSubgroupSizeStages = own->cannot_pin ? 0 : vk_SHADER_STAGE_COMPUTE_BIT;
}

static void get_features(vk_PhysicalDevice handle, vk_PhysicalDeviceFeatures2 *out) {
    vk_PhysicalDeviceVulkan12Features *v12 = find_in_chain(out, vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    vk_PhysicalDeviceSubgroupSizeControlFeatures *control =
        find_in_chain(out, vk_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
    out->features.shaderInt64 = v12->timelineSemaphore = v12->vulkanMemoryModel = v12->shaderSubgroupExtendedTypes = 1;
    v12->shaderInt8 = 1; // which is of no use without its storage
    v12->bufferDeviceAddress = !((const driver *)handle)->lacks_addresses;
    if (control) control->subgroupSizeControl = 1;
}

static vk_Result list_extensions(vk_PhysicalDevice handle, __attribute__((unused)) const char *layer, uint32_t *count,
                                 vk_ExtensionProperties *out) {
    const char *name = ((const driver *)handle)->extension;
    *count = name != NULL;
    if (out && name) memcpy(out->extensionName, name, strlen(name) + 1);
    return vk_SUCCESS;
}

static void list_families(vk_PhysicalDevice handle, uint32_t *count, vk_QueueFamilyProperties *out) {
    const driver *own = (const driver *)handle;
    for (*count = 0; own->families[*count].queueCount; ++*count) out[*count] = own->families[*count];
    if (!*count) out[(*count)++] = (vk_QueueFamilyProperties){ALL_WORK, .queueCount = 1};
}

static void list_memory(vk_PhysicalDevice handle, vk_PhysicalDeviceMemoryProperties *out) {
    *out = (vk_PhysicalDeviceMemoryProperties){.memoryHeapCount = 1, .memoryHeaps = {{.size = UINT64_C(8) << 30}}};
    for (const uint32_t *flags = ((const driver *)handle)->memory_types; *flags; flags++)
        out->memoryTypes[out->memoryTypeCount++].propertyFlags = *flags;
}

static vulkan_adapter adapter;

static plait_status read_adapter(const driver *own) {
    static const vulkan_instance instance = {.vk = {.GetPhysicalDeviceProperties = get_properties,
                                                    .GetPhysicalDeviceProperties2 = get_more_properties,
                                                    .GetPhysicalDeviceFeatures2 = get_features,
                                                    .EnumerateDeviceExtensionProperties = list_extensions,
                                                    .GetPhysicalDeviceQueueFamilyProperties = list_families,
                                                    .GetPhysicalDeviceMemoryProperties = list_memory}};
    return vulkan_adapter_read(&instance, (vk_PhysicalDevice)own, &adapter);
}

TEST(a_driver_that_lacks_something_is_refused_by_its_name) {
    assert_fails(read_adapter(&(driver){.minor_version = 1}), PLAIT_ERROR_NO_DEVICE, "a made-up GPU offers Vulkan 1.1");
    assert_fails(read_adapter(&(driver){2, .lacks_addresses = true}), PLAIT_ERROR_NO_DEVICE, "bufferDeviceAddress");
    assert_fails(read_adapter(&(driver){2, .families = {{vk_QUEUE_GRAPHICS_BIT, .queueCount = 1}}}),
                 PLAIT_ERROR_NO_DEVICE, "no queue for compute");
}

TEST(subgroups_are_pinned_at_32_lanes_or_the_nearest_and_are_otherwise_not_trusted) {
    const struct {
        driver own;
        bool pins;
        uint32_t size, matrix_lanes, invocations;
    } cases[] = {
        {{3, .least_lanes = 32, .most_lanes = 32}, false, 32, 0, 1024},
        {{3, .least_lanes = 32, .most_lanes = 64}, true, 32, 0, 1024},
        {{3, .least_lanes = 64, .most_lanes = 64}, false, 64, 32, 1024},
        {{3, .least_lanes = 64, .most_lanes = 128}, true, 64, 32, 1024},
        {{2, .extension = "VK_EXT_subgroup_size_control", .least_lanes = 8, .most_lanes = 32}, true, 32, 0, 1024},
        {{3, .least_lanes = 4, .most_lanes = 16, .most_subgroups = 32}, true, 16, 16, 512},
        {{3, .cannot_pin = true, .least_lanes = 8, .most_lanes = 32}, false, 0, 8, 1024},
        {{2, .most_lanes = 32}, false, 0, 4, 1024},
        {{2, .most_lanes = 1}, false, 0, 1, 1024},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(read_adapter(&cases[i].own));
        assert_int_equal(adapter.pins_subgroup_size, cases[i].pins);
        assert_int_equal(adapter.spirv.subgroup_size, cases[i].size);
        assert_int_equal(adapter.info.limits.subgroup_size, cases[i].size);
        assert_int_equal(adapter.emulated_matrix_lanes, cases[i].matrix_lanes);
        assert_int_equal(adapter.info.limits.max_workgroup_invocations, cases[i].invocations);
        assert_int_equal(!(adapter.info.features & PLAIT_FEATURE_SUBGROUPS), cases[i].matrix_lanes == 1);
    }
}

TEST(each_use_gets_the_memory_that_suits_it) {
    const struct {
        driver own;
        uint32_t chosen[MEMORY_USE_COUNT]; // device, mapped, staging, arguments
        bool is_unified;
    } cases[] = {
        {{2, true, .memory_types = {LOCAL | PROTECTED, LOCAL, COHERENT, COHERENT | CACHED, LOCAL | COHERENT}},
         {1, 3, 3, 4},
         false},
        {{2, true, .memory_types = {LOCAL, COHERENT, LOCAL | COHERENT | CACHED}}, {0, 2, 2, 2}, false},
        {{2, .memory_types = {LOCAL, LOCAL | COHERENT | CACHED}}, {1, 1, 1, 1}, true},
        {{2, .memory_types = {LOCAL | COHERENT, LOCAL | CACHED}}, {0, 0, 1, 0}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(read_adapter(&cases[i].own));
        for (memory_use use = 0; use < MEMORY_USE_COUNT; use++) {
            memory_type type;
            assert_true(vulkan_adapter_choose_memory(&adapter, use, UINT32_MAX, &type));
            assert_int_equal(type.index, cases[i].chosen[use]);
            assert_int_equal((type.flags & VISIBLE) != 0, use != USE_DEVICE || cases[i].is_unified);
        }
    }
}

TEST(a_family_without_graphics_computes_and_one_for_transfers_alone_copies) {
    assert_ok(read_adapter(&(driver){2, .families = {{ALL_WORK, .queueCount = 16},
                                                     {vk_QUEUE_TRANSFER_BIT | VIDEO, .queueCount = 3},
                                                     {vk_QUEUE_TRANSFER_BIT, .queueCount = 1},
                                                     {ALL_WORK & ~vk_QUEUE_GRAPHICS_BIT, .queueCount = 8}}}));
    assert_memory_equal(adapter.families, ((queue_family[]){{3, MAX_COMPUTE_QUEUES}, {2, 1}}), sizeof adapter.families);
    assert_ok(read_adapter(&(driver){.minor_version = 2}));
    assert_memory_equal(adapter.families, ((queue_family[]){{0, 1}, {0, 0}}), sizeof adapter.families);
    assert_false(adapter.info.features & PLAIT_FEATURE_TIMING);
}

TEST(only_what_can_be_used_is_enabled_and_a_portability_driver_is_acknowledged) {
    const char *names[EXTENSION_COUNT];
    assert_ok(read_adapter(&(driver){3, .extension = "VK_KHR_portability_subset"}));
    assert_int_equal(vulkan_extension_names(&adapter, names), 1);
    assert_string_equal(names[0], "VK_KHR_portability_subset");
    assert_true(adapter.spirv.features == 0 && !adapter.enabled.v12.shaderInt8);
    assert_int_equal(adapter.spirv.push_constant_bytes, 256);
    assert_in_range(adapter.info.limits.max_buffer_bytes, (1 << 30) - 4096, 1 << 30);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_that_lacks_something_is_refused_by_its_name),
        cmocka_unit_test(subgroups_are_pinned_at_32_lanes_or_the_nearest_and_are_otherwise_not_trusted),
        cmocka_unit_test(each_use_gets_the_memory_that_suits_it),
        cmocka_unit_test(a_family_without_graphics_computes_and_one_for_transfers_alone_copies),
        cmocka_unit_test(only_what_can_be_used_is_enabled_and_a_portability_driver_is_acknowledged),
    };
    return RUN_TESTS(tests, argc, argv);
}
