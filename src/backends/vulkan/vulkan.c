// Describes, opens and closes the vulkan back end's devices.
#include "backends/vulkan/vulkan.h"

#include <stdio.h>
#include <string.h>

#include "backends/vulkan/block.h"
#include "backends/vulkan/flush_thread.h"
#include "backends/vulkan/matrices.h"
#include "backends/vulkan/probe.h"
#include "backends/vulkan/queue.h"
#include "backends/vulkan/timer.h"
#include "base/memory.h"

static plait_status vulkan_count(uint32_t *out_count) {
    const vulkan_adapter *adapters;
    return vulkan_adapters_list(&adapters, out_count);
}

static plait_status find_adapter(uint32_t ordinal, const vulkan_adapter **out_adapter) {
    plait_status status = vulkan_adapters_list(out_adapter, &(uint32_t){0});
    *out_adapter += ordinal;
    if (status == PLAIT_OK && *(*out_adapter)->refusal)
        return error_set(PLAIT_ERROR_NO_DEVICE, "%s", (*out_adapter)->refusal);
    return status;
}

static void describe_target(const vulkan_adapter *adapter, compiler_target *target) {
    snprintf(target->device_name, sizeof target->device_name, "%s", vulkan_backend.name);
    snprintf(target->identity, sizeof target->identity, "%s", adapter->identity);
    target->format = FORMAT_SPIRV;
    target->features = adapter->info.features;
    target->limits = adapter->info.limits;
    target->limits.max_bindings = IR_MAX_BINDINGS;
    target->spirv = adapter->spirv;
    target->emulated_matrix_lanes = adapter->emulated_matrix_lanes;
    target->subgroup_matrices = adapter->products;
    target->subgroup_matrix_count = COUNT_OF(adapter->products);
}

static void vulkan_get_target(backend_device *opened, compiler_target *out_target) {
    *out_target = ((vulkan_device *)opened)->target;
}

// Opening

static void get_queues(vulkan_device *device, int family, hardware_queue *queues) {
    const queue_family *chosen = &device->adapter->families[family];
    for (uint32_t i = 0; i < chosen->queue_count; i++) {
        queues[i] = (hardware_queue){.family = family};
        device->vk.GetDeviceQueue(device->handle, chosen->index, i, &queues[i].handle);
    }
}

static plait_status create_device(vulkan_device *device) {
    static const float priorities[MAX_COMPUTE_QUEUES] = {1, 1, 1, 1};
    const vulkan_adapter *adapter = device->adapter;
    vk_DeviceQueueCreateInfo queues[FAMILY_COUNT];
    for (int i = 0; i < FAMILY_COUNT; i++)
        queues[i] = (vk_DeviceQueueCreateInfo){
            vk_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = adapter->families[i].index,
            .queueCount = adapter->families[i].queue_count, .pQueuePriorities = priorities};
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
    get_queues(device, FAMILY_COMPUTE, device->compute_queues);
    get_queues(device, FAMILY_TRANSFER, device->transfer_queues);
    return PLAIT_OK;
}

static plait_status create_shared_objects(vulkan_device *device) {
    vk_PushConstantRange pushed = {vk_SHADER_STAGE_COMPUTE_BIT, 0, device->target.spirv.push_constant_bytes};
    vk_PipelineLayoutCreateInfo layout_info = {vk_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .pushConstantRangeCount = 1, .pPushConstantRanges = &pushed};
    vk_Result result = device->vk.CreatePipelineLayout(device->handle, &layout_info, NULL, &device->layout);
    if (result) return device->layout = NULL, vulkan_check(device, result, "create a pipeline layout");
    vk_CommandPoolCreateInfo pool_info = {vk_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device->adapter->families[FAMILY_COMPUTE].index};
    result = device->vk.CreateCommandPool(device->handle, &pool_info, NULL, &device->graph_pool);
    if (result) return device->graph_pool = NULL, vulkan_check(device, result, "create a command pool");
    plait_status status = vulkan_allocate(device, USE_MAPPED, 256 * sizeof(uint32_t), &device->patterns);
    for (uint32_t byte = 0; status == PLAIT_OK && byte < 256; byte++)
        ((uint32_t *)device->patterns.host)[byte] = byte * 0x01010101u;
    return status;
}

static void vulkan_close(backend_device *opened) {
    vulkan_device *device = opened;
    ticker_stop(&device->flusher);
    device->vk.DeviceWaitIdle(device->handle);
    vulkan_streams_destroy(device);
    vulkan_timers_destroy(device);
    vulkan_release(device, &device->patterns);
    vulkan_memory_destroy(device);
    device->vk.DestroyCommandPool(device->handle, device->graph_pool, NULL);
    device->vk.DestroyPipelineLayout(device->handle, device->layout, NULL);
    device->vk.DestroyDevice(device->handle, NULL);
    host_free(device);
}

static plait_status vulkan_open(uint32_t ordinal, backend_device **out_device) {
    const vulkan_adapter *adapter;
    plait_status status = find_adapter(ordinal, &adapter);
    if (status != PLAIT_OK) return status;
    vulkan_device *device = host_allocate(sizeof *device);
    if (!device) return error_host_memory(sizeof *device);
    device->adapter = adapter;
    device->lock = device->submit_lock = device->graph_lock = device->memory.lock =
        (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    describe_target(adapter, &device->target);
    status = create_device(device);
    if (status != PLAIT_OK) return host_free(device), status;
    status = vulkan_blocks_choose_types(device);
    if (status == PLAIT_OK) status = create_shared_objects(device);
    if (status == PLAIT_OK) status = vulkan_flush_thread_start(device);
    if (status == PLAIT_OK) status = vulkan_matrices_confirm(device);
    device->submissions = 0; // the caller's counters leave out any probe
    if (status == PLAIT_OK) *out_device = device;
    if (status != PLAIT_OK) vulkan_close(device);
    return status;
}

// A lavapipe that may end loops early is opened to find out, so that it is never listed as usable when it is not.
static plait_status vulkan_describe(uint32_t ordinal, plait_device_info *out_info) {
    static _Atomic uint32_t probed; // a bit for each ordinal that passed
    const vulkan_adapter *adapter;
    plait_status status = find_adapter(ordinal, &adapter);
    if (status != PLAIT_OK) return status;
    *out_info = adapter->info;
    out_info->subgroup_matrices = adapter->products;
    if (!adapter->may_truncate_loops || probed >> ordinal & 1) return PLAIT_OK;
    backend_device *device = NULL;
    status = vulkan_open(ordinal, &device);
    if (!device) return status;
    status = vulkan_probe_loops(device);
    vulkan_close(device);
    if (status == PLAIT_OK) probed |= 1u << ordinal;
    return status;
}

const backend vulkan_backend = {
    .name = "vulkan",
    .count = vulkan_count,
    .describe = vulkan_describe,
    .open = vulkan_open,
    .close = vulkan_close,
    .get_target = vulkan_get_target,
    .load = vulkan_program_load,
    .take_binary = vulkan_program_take_binary,
    .unload = vulkan_program_unload,
    .queue = &vulkan_queue,
};
