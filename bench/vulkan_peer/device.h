// The peer's own Vulkan device, with its one queue and its buffers.
#ifndef PLAIT_BENCH_VULKAN_PEER_DEVICE_H
#define PLAIT_BENCH_VULKAN_PEER_DEVICE_H

#define VK_NO_PROTOTYPES
#include <stdbool.h>
#include <vulkan/vulkan_core.h>

// clang-format off
#define PEER_INSTANCE_CALLS(X) \
    X(DestroyInstance) X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2) \
    X(GetPhysicalDeviceQueueFamilyProperties) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR) X(CreateDevice) X(GetDeviceProcAddr)
#define PEER_DEVICE_CALLS(X) \
    X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(CreateFence) X(DestroyFence) X(GetFenceStatus) X(ResetFences) \
    X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(AllocateMemory) X(FreeMemory) \
    X(BindBufferMemory) X(MapMemory) X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) \
    X(FreeCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdPipelineBarrier) X(CmdCopyBuffer) \
    X(CmdFillBuffer) X(CmdBindPipeline) X(CmdBindDescriptorSets) X(CmdDispatch) X(CreateShaderModule) \
    X(DestroyShaderModule) X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout) X(CreatePipelineLayout) \
    X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline) X(CreateDescriptorPool) \
    X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets)
// clang-format on

#define PEER_POINTER(name) PFN_vk##name name;
typedef struct peer_device {
    PEER_INSTANCE_CALLS(PEER_POINTER)
    PEER_DEVICE_CALLS(PEER_POINTER)
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool pool;
    VkFence fence;
    bool runs_gemm;
} peer_device;

extern peer_device vk;

#define CHECK(call) peer_check(call, #call)
void peer_check(VkResult result, const char *call);

// Opens the first physical device whose name `description` holds. Gives why it cannot, or NULL.
const char *peer_device_open(const char *description);
void peer_device_close(void);

VkCommandBuffer peer_begin(VkCommandBufferUsageFlags usage);

// Submits the commands that many times, and polls until the last has ended.
void peer_submit(VkCommandBuffer commands, unsigned times);

typedef struct peer_buffer {
    VkBuffer buffer;
    VkDeviceMemory memory;
} peer_buffer;

// A storage buffer of zeros in the device's own memory.
peer_buffer peer_buffer_create(size_t size);
void peer_buffer_free(peer_buffer buffer);
void peer_buffer_write(peer_buffer buffer, size_t offset, const void *data, size_t size);
void peer_buffer_read(peer_buffer buffer, size_t offset, void *out_data, size_t size);

#endif
