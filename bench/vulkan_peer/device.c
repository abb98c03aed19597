// The peer's own Vulkan device, with its one queue and its buffers.
#include "device.h"

#include <dlfcn.h>
#include <string.h>

#include "measure.h"

enum { MOST_LISTED = 64 }; // physical devices, queue families or matrix products

peer_device vk;

void peer_check(VkResult result, const char *call) {
    if (result < 0)
        die("the peer's %s gave the error %d. Fix: check with `vulkaninfo` that the GPU is well.", call, result);
}

static bool create_instance(void) {
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    PFN_vkGetInstanceProcAddr find = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL;
    if (!find) return false;
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    CHECK(((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &vk.instance));
#define FROM_INSTANCE(name) vk.name = (PFN_vk##name)find(vk.instance, "vk" #name);
    PEER_INSTANCE_CALLS(FROM_INSTANCE)
    return true;
}

static VkPhysicalDevice find_physical(const char *description) {
    VkPhysicalDevice all[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    CHECK(vk.EnumeratePhysicalDevices(vk.instance, &count, all));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties2 about = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
        vk.GetPhysicalDeviceProperties2(all[i], &about);
        if (strstr(description, about.properties.deviceName)) return all[i];
    }
    return VK_NULL_HANDLE;
}

// One without graphics, as plait takes. On NVIDIA's driver it is the quicker.
static uint32_t find_compute_family(void) {
    VkQueueFamilyProperties families[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    vk.GetPhysicalDeviceQueueFamilyProperties(vk.physical, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if ((families[i].queueFlags & (VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT)) == VK_QUEUE_COMPUTE_BIT) return i;
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) return i;
    die("the peer's device has no queue that computes. Fix: install a newer driver.");
}

static bool runs_gemm(void) {
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
    VkPhysicalDeviceSubgroupProperties subgroups = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    vk.GetPhysicalDeviceFeatures2(
        vk.physical, &(VkPhysicalDeviceFeatures2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &matrices});
    vk.GetPhysicalDeviceProperties2(
        vk.physical,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &subgroups});
    if (!matrices.cooperativeMatrix || subgroups.subgroupSize != 32) return false;
    VkCooperativeMatrixPropertiesKHR all[MOST_LISTED];
    uint32_t count = MOST_LISTED;
    for (uint32_t i = 0; i < count; i++)
        all[i] = (VkCooperativeMatrixPropertiesKHR){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    CHECK(vk.GetPhysicalDeviceCooperativeMatrixPropertiesKHR(vk.physical, &count, all));
    for (const VkCooperativeMatrixPropertiesKHR *one = all; one < all + count; one++)
        if (one->MSize == 16 && one->NSize == 16 && one->KSize == 16 && one->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
            one->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR)
            return true;
    return false;
}

static void create_device(uint32_t family) {
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, .cooperativeMatrix = true};
    VkPhysicalDeviceVulkan12Features for_gemm = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &matrices,
                                                 .shaderFloat16 = true, .vulkanMemoryModel = true};
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                     .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               vk.runs_gemm ? &for_gemm : NULL,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = vk.runs_gemm,
                               .ppEnabledExtensionNames = (const char *[]){VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME}};
    CHECK(vk.CreateDevice(vk.physical, &info, NULL, &vk.device));
#define FROM_DEVICE(name) vk.name = (PFN_vk##name)vk.GetDeviceProcAddr(vk.device, "vk" #name);
    PEER_DEVICE_CALLS(FROM_DEVICE)
}

const char *peer_device_open(const char *description) {
    if (!create_instance()) return "there is no libvulkan.so.1. Fix: install Vulkan's loader.";
    vk.physical = find_physical(description);
    if (!vk.physical) {
        vk.DestroyInstance(vk.instance, NULL);
        return "the system's Vulkan loader does not list plait's device. Fix: name its driver in VK_ADD_DRIVER_FILES.";
    }
    uint32_t family = find_compute_family();
    vk.runs_gemm = runs_gemm();
    create_device(family);
    vk.GetDeviceQueue(vk.device, family, 0, &vk.queue);
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family};
    CHECK(vk.CreateCommandPool(vk.device, &pool, NULL, &vk.pool));
    CHECK(
        vk.CreateFence(vk.device, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL, &vk.fence));
    return NULL;
}

void peer_device_close(void) {
    vk.DestroyFence(vk.device, vk.fence, NULL);
    vk.DestroyCommandPool(vk.device, vk.pool, NULL);
    vk.DestroyDevice(vk.device, NULL);
    vk.DestroyInstance(vk.instance, NULL);
}

VkCommandBuffer peer_begin(VkCommandBufferUsageFlags usage) {
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = vk.pool,
                                        .commandBufferCount = 1};
    CHECK(vk.AllocateCommandBuffers(vk.device, &info, &commands));
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    CHECK(vk.BeginCommandBuffer(commands, &begin));
    return commands;
}

void peer_submit(VkCommandBuffer commands, unsigned times) {
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    while (times--) CHECK(vk.QueueSubmit(vk.queue, 1, &info, times ? VK_NULL_HANDLE : vk.fence));
    VkResult status = VK_NOT_READY;
    while (status == VK_NOT_READY) status = vk.GetFenceStatus(vk.device, vk.fence);
    peer_check(status, "vk.GetFenceStatus()");
    CHECK(vk.ResetFences(vk.device, 1, &vk.fence));
}

// Runs a transfer, and makes what it wrote visible to the host.
static void finish_transfer(VkCommandBuffer commands) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_TRANSFER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL,
                          0, NULL);
    CHECK(vk.EndCommandBuffer(commands));
    peer_submit(commands, 1);
    vk.FreeCommandBuffers(vk.device, vk.pool, 1, &commands);
}

static peer_buffer allocate(size_t size, VkMemoryPropertyFlags wanted) {
    peer_buffer made;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                        VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vk.CreateBuffer(vk.device, &info, NULL, &made.buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties memory;
    vk.GetBufferMemoryRequirements(vk.device, made.buffer, &needs);
    vk.GetPhysicalDeviceMemoryProperties(vk.physical, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; type++) {
        if (!(needs.memoryTypeBits >> type & 1) || wanted & ~memory.memoryTypes[type].propertyFlags) continue;
        VkMemoryAllocateInfo request = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, type};
        CHECK(vk.AllocateMemory(vk.device, &request, NULL, &made.memory));
        CHECK(vk.BindBufferMemory(vk.device, made.buffer, made.memory, 0));
        return made;
    }
    die("the peer's device has no memory with the flags %#x. Fix: install a newer driver.", wanted);
}

peer_buffer peer_buffer_create(size_t size) {
    peer_buffer made = allocate(size, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    VkCommandBuffer commands = peer_begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    vk.CmdFillBuffer(commands, made.buffer, 0, VK_WHOLE_SIZE, 0);
    finish_transfer(commands);
    return made;
}

void peer_buffer_free(peer_buffer buffer) {
    vk.DestroyBuffer(vk.device, buffer.buffer, NULL);
    vk.FreeMemory(vk.device, buffer.memory, NULL);
}

static peer_buffer create_staging(size_t size, void **out_mapped) {
    peer_buffer made = allocate(size, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
    CHECK(vk.MapMemory(vk.device, made.memory, 0, size, 0, out_mapped));
    return made;
}

static void copy(peer_buffer from, peer_buffer to, VkBufferCopy region) {
    VkCommandBuffer commands = peer_begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    vk.CmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
    finish_transfer(commands);
}

void peer_buffer_write(peer_buffer buffer, size_t offset, const void *data, size_t size) {
    void *mapped;
    peer_buffer staging = create_staging(size, &mapped);
    memcpy(mapped, data, size);
    copy(staging, buffer, (VkBufferCopy){.dstOffset = offset, .size = size});
    peer_buffer_free(staging);
}

void peer_buffer_read(peer_buffer buffer, size_t offset, void *out_data, size_t size) {
    void *mapped;
    peer_buffer staging = create_staging(size, &mapped);
    copy(buffer, staging, (VkBufferCopy){.srcOffset = offset, .size = size});
    memcpy(out_data, mapped, size);
    peer_buffer_free(staging);
}
