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

static plait_status create_shared_objects(vulkan_device *device) {
    vk_CommandPoolCreateInfo pool_info = {vk_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = device->adapter->families[FAMILY_COMPUTE].index};
    vk_Result result = device->vk.CreateCommandPool(device->handle, &pool_info, NULL, &device->graph_pool);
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
    if (device->compiler) vulkan_device_destroy(device->compiler);
    vulkan_device_destroy(device);
}

static plait_status vulkan_open(uint32_t ordinal, backend_device **out_device) {
    const vulkan_adapter *adapter;
    plait_status status = find_adapter(ordinal, &adapter);
    if (status != PLAIT_OK) return status;
    vulkan_device *device = NULL;
    status = vulkan_device_create(adapter, true, &device);
    if (status != PLAIT_OK) return status;
    describe_target(adapter, &device->target);
    status = vulkan_blocks_choose_types(device);
    if (status == PLAIT_OK) status = create_shared_objects(device);
    if (status == PLAIT_OK) status = vulkan_flush_thread_start(device);
    if (status == PLAIT_OK) status = vulkan_matrices_confirm(device);
    device->uses_compiler_device = adapter->needs_compiler_device; // a probe has no other thread beside it
    device->submissions = 0;                                       // the caller's counters leave out any probe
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
