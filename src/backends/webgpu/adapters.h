// The adapters, or physical devices, that wgpu-native finds through Vulkan or Metal, each with its features and limits
// in plait's terms. They are listed once for the process; `webgpu:N` is the Nth.
#ifndef PLAIT_BACKENDS_WEBGPU_ADAPTERS_H
#define PLAIT_BACKENDS_WEBGPU_ADAPTERS_H

#include "backends/webgpu/extensions.h"
#include "plait/device.h"

// It lasts as long as the process, and does not change.
typedef struct webgpu_adapter {
    wgpu_Instance instance;
    wgpu_Adapter handle;
    plait_device_info info;
    wgpu_Limits limits;
    uint32_t features[8]; // those that we use, of those that it has, with the standard's first
    uint32_t feature_count;
    uint32_t type;
    bool is_vulkan, is_metal;
    uint32_t least_subgroup_size; // that any pipeline may get, as far as we know
    uint32_t max_commands;        // in one submission
} webgpu_adapter;

// At least one, with the GPUs first, or PLAIT_ERROR_NO_DEVICE with the reason and the fix.
plait_status adapters_list(const webgpu_adapter **out_adapters, uint32_t *out_count);

bool adapter_has(const webgpu_adapter *adapter, uint32_t feature);

#endif
