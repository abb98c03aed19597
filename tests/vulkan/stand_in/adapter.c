// What the stand-in says of a physical device. A feature that it hides is never enabled, so the validation layer
// refuses any module that uses one.
#include <string.h>

#include "vulkan/stand_in/stand_in.h"

static void *find_in_chain(void *chain, VkStructureType type) {
    VkBaseOutStructure *each = chain;
    while (each && each->sType != type) each = each->pNext;
    return each;
}

static void lower_limits(VkPhysicalDeviceProperties *properties) {
    VkPhysicalDeviceLimits *limits = &properties->limits;
    properties->apiVersion = VK_API_VERSION_1_2;
    limits->maxPushConstantsSize = LEAST_PUSHED_BYTES;
    limits->maxComputeSharedMemorySize = 16 << 10;
    limits->maxMemoryAllocationCount = LEAST_ALLOCATIONS;
    limits->nonCoherentAtomSize = LARGEST_ATOM;
    for (int axis = 0; axis < 3; axis++) limits->maxComputeWorkGroupCount[axis] = LEAST_GROUPS;
}

static VkPhysicalDeviceProperties second_device = {VK_API_VERSION_1_1, .deviceName = "an old GPU"};

// The second device comes first, so that plait must put it last.
static VkResult EnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *out) {
    *count -= real.has_second;
    *out = (VkPhysicalDevice)&second_device;
    VkResult result = real.instance.EnumeratePhysicalDevices(instance, count, out + real.has_second);
    *count += real.has_second;
    return result;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice adapter, VkPhysicalDeviceProperties *out) {
    if (adapter == (VkPhysicalDevice)&second_device) return (void)(*out = second_device);
    real.instance.GetPhysicalDeviceProperties(adapter, out);
    if (real.is_least) lower_limits(out);
    if (real.is_least || real.is_truncating) out->driverVersion = 1;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice adapter, VkPhysicalDeviceProperties2 *out) {
    real.instance.GetPhysicalDeviceProperties2(adapter, out);
    VkPhysicalDeviceVulkan11Properties *v11 =
        find_in_chain(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    VkPhysicalDeviceVulkan12Properties *v12 =
        find_in_chain(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    v11->maxMemoryAllocationSize = LEAST_ALLOCATION_BYTES;
    if (real.is_nvidias) v12->driverID = VK_DRIVER_ID_NVIDIA_PROPRIETARY;
    if (!real.is_least) return;
    lower_limits(&out->properties);
    if (!real.keeps_subgroups) v11->subgroupSupportedOperations = VK_SUBGROUP_FEATURE_BASIC_BIT;
    v12->denormBehaviorIndependence = v12->roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    VkBool32 *first = &v12->shaderSignedZeroInfNanPreserveFloat16, *last = &v12->shaderRoundingModeRTZFloat64;
    memset(first, 0, (size_t)((char *)(last + 1) - (char *)first));
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice adapter, VkPhysicalDeviceFeatures2 *out) {
    if (!real.is_least) return real.instance.GetPhysicalDeviceFeatures2(adapter, out);
    VkPhysicalDeviceVulkan12Features *v12 = find_in_chain(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    out->features.shaderInt64 = VK_TRUE;
    v12->bufferDeviceAddress = v12->timelineSemaphore = v12->vulkanMemoryModel = VK_TRUE;
    v12->shaderSubgroupExtendedTypes = VK_TRUE; // which 1.2 requires
}

static VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice adapter, const char *layer, uint32_t *count,
                                                   VkExtensionProperties *out) {
    if (real.is_least) return *count = 0, VK_SUCCESS;
    return real.instance.EnumerateDeviceExtensionProperties(adapter, layer, count, out);
}

// The real device's first family stands behind both.
static void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice adapter, uint32_t *count,
                                                   VkQueueFamilyProperties *out) {
    real.instance.GetPhysicalDeviceQueueFamilyProperties(adapter, count, out);
    if (!real.is_least && !real.is_discrete) return;
    *count = real.is_discrete ? 2 : 1;
    out[COMPUTE_FAMILY].queueFlags = VK_QUEUE_COMPUTE_BIT;
    out[COMPUTE_FAMILY].queueCount = real.is_discrete ? COMPUTE_QUEUES : 1;
    if (real.is_least) out[COMPUTE_FAMILY].timestampValidBits = 36;
    out[TRANSFER_FAMILY] = (VkQueueFamilyProperties){VK_QUEUE_TRANSFER_BIT, .queueCount = TRANSFER_QUEUES};
}

static void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice adapter, VkPhysicalDeviceMemoryProperties *out) {
    enum { VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT, COHERENT = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT };
    real.instance.GetPhysicalDeviceMemoryProperties(adapter, out);
    if (!real.is_least && !real.is_discrete) return;
    out->memoryTypeCount = TYPE_COUNT;
    out->memoryTypes[TYPE_LOCAL] = (VkMemoryType){VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    out->memoryTypes[TYPE_COHERENT] = (VkMemoryType){VISIBLE | COHERENT, 0};
    out->memoryTypes[TYPE_CACHED] =
        (VkMemoryType){VISIBLE | VK_MEMORY_PROPERTY_HOST_CACHED_BIT | (real.is_least ? 0 : COHERENT), 0};
}

static VkResult CreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo *info,
                             const VkAllocationCallbacks *heap, VkDevice *out_device) {
    VkResult failure = injected_failure();
    if (failure) return failure;
    real.adapter = adapter;
    VkDeviceCreateInfo changed = *info;
    VkDeviceQueueCreateInfo queue = info->pQueueCreateInfos[0];
    queue.queueCount = 1;
    if (real.is_discrete) changed.queueCreateInfoCount = 1, changed.pQueueCreateInfos = &queue;
    return real.instance.CreateDevice(adapter, &changed, heap, out_device);
}

const replacement adapter_replacements[] = {REPLACE(EnumeratePhysicalDevices),
                                            REPLACE(GetPhysicalDeviceProperties),
                                            REPLACE(GetPhysicalDeviceProperties2),
                                            REPLACE(GetPhysicalDeviceFeatures2),
                                            REPLACE(EnumerateDeviceExtensionProperties),
                                            REPLACE(GetPhysicalDeviceQueueFamilyProperties),
                                            REPLACE(GetPhysicalDeviceMemoryProperties),
                                            REPLACE(CreateDevice),
                                            {0}};
