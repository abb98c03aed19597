// Creates and destroys the VkDevice, with the one layout that its pipelines have.
#include "backends/vulkan/device.h"

#include "base/memory.h"

static void get_queues(vulkan_device *device, int family, hardware_queue *queues) {
    const queue_family *chosen = &device->adapter->families[family];
    for (uint32_t i = 0; i < chosen->queue_count; i++) {
        queues[i] = (hardware_queue){.family = family};
        device->vk.GetDeviceQueue(device->handle, chosen->index, i, &queues[i].handle);
    }
}

static plait_status create_handle(vulkan_device *device, bool has_queues) {
    static const float priorities[MAX_COMPUTE_QUEUES] = {1, 1, 1, 1};
    const vulkan_adapter *adapter = device->adapter;
    vk_DeviceQueueCreateInfo queues[FAMILY_COUNT];
    for (int i = 0; i < FAMILY_COUNT; i++)
        queues[i] = (vk_DeviceQueueCreateInfo){
            vk_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = adapter->families[i].index,
            .queueCount = adapter->families[i].queue_count, .pQueuePriorities = priorities};
    if (!has_queues) queues[FAMILY_COMPUTE].queueCount = 1, queues[FAMILY_TRANSFER].queueCount = 0; // the least allowed
    vulkan_features features = adapter->enabled;
    vulkan_features_chain(adapter, &features);
    const char *extensions[EXTENSION_COUNT];
    vk_DeviceCreateInfo info = {vk_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                &features.head,
                                .queueCreateInfoCount = queues[FAMILY_TRANSFER].queueCount ? FAMILY_COUNT : 1,
                                .pQueueCreateInfos = queues,
                                .enabledExtensionCount = vulkan_extension_names(adapter, extensions),
                                .ppEnabledExtensionNames = extensions};
    vk_Result result = adapter->instance->vk.CreateDevice(adapter->handle, &info, NULL, &device->handle);
    if (result) {
        plait_status status = vulkan_error(result, "open %s", adapter->info.description);
        return status == PLAIT_ERROR_DEVICE ? PLAIT_ERROR_NO_DEVICE : status;
    }
    vulkan_load_device_calls(adapter->instance, device->handle, &device->vk);
    if (!has_queues) return PLAIT_OK;
    get_queues(device, FAMILY_COMPUTE, device->compute_queues);
    get_queues(device, FAMILY_TRANSFER, device->transfer_queues);
    return PLAIT_OK;
}

static plait_status create_layout(vulkan_device *device) {
    vk_PushConstantRange pushed = {vk_SHADER_STAGE_COMPUTE_BIT, 0, device->adapter->spirv.push_constant_bytes};
    vk_PipelineLayoutCreateInfo layout_info = {vk_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1, .pPushConstantRanges = &pushed};
    vk_Result result = device->vk.CreatePipelineLayout(device->handle, &layout_info, NULL, &device->layout);
    if (result) device->layout = NULL;
    return vulkan_check(device, result, "create a pipeline layout");
}

plait_status vulkan_device_create(const vulkan_adapter *adapter, bool has_queues, vulkan_device **out_device) {
    vulkan_device *device = host_allocate(sizeof *device);
    if (!device) return error_host_memory(sizeof *device);
    device->adapter = adapter;
    device->lock = device->submit_lock = device->compiler_lock = device->graph_lock = device->memory.lock =
        (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    plait_status status = create_handle(device, has_queues);
    if (status != PLAIT_OK) return host_free(device), status;
    status = create_layout(device);
    if (status == PLAIT_OK) *out_device = device;
    if (status != PLAIT_OK) vulkan_device_destroy(device);
    return status;
}

void vulkan_device_destroy(vulkan_device *device) {
    device->vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
    device->vk.DestroyDevice(device->handle, NULL);
    host_free(device);
}
