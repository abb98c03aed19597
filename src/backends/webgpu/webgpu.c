// Describes, opens and closes the webgpu back end's devices.
#include "backends/webgpu/webgpu.h"

#include <stdio.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"
#include "base/memory.h"

static plait_status webgpu_count(uint32_t *out_count) {
    const webgpu_adapter *adapters;
    return adapters_list(&adapters, out_count);
}

static plait_status find_adapter(uint32_t ordinal, const webgpu_adapter **out_adapter) {
    plait_status status = adapters_list(out_adapter, &(uint32_t){0});
    *out_adapter += ordinal;
    return status;
}

static plait_status webgpu_describe(uint32_t ordinal, plait_device_info *out_info) {
    const webgpu_adapter *adapter;
    plait_status status = find_adapter(ordinal, &adapter);
    if (status == PLAIT_OK) *out_info = adapter->info;
    return status;
}

static void webgpu_describe_open(backend_device *opened, plait_device_info *info) {
    const webgpu_device *device = opened;
    info->features &= ~device->lacked_features;
    info->limits.subgroup_size = device->subgroup_size;
}

typedef struct device_request {
    wgpu_Device handle;
    char refusal[ERROR_CAPACITY / 2];
    _Atomic bool is_answered;
} device_request;

static void receive_device(__attribute__((unused)) uint32_t status, wgpu_Device handle, wgpu_StringView message,
                           void *context, __attribute__((unused)) void *unused) {
    device_request *request = context;
    request->handle = handle;
    if (!handle) snprintf(request->refusal, sizeof request->refusal, "%.*s", (int)message.length, message.data);
    request->is_answered = true;
}

// With the first `feature_count` of the adapter's features, and with its own limits and not WebGPU's defaults.
static plait_status request_handle(webgpu_device *device, uint32_t feature_count) {
    const webgpu_adapter *adapter = device->adapter;
    wgpu_DeviceDescriptor desc = {.requiredFeatureCount = feature_count,
                                  .requiredFeatures = adapter->features,
                                  .requiredLimits = &adapter->limits};
    errors_route(&desc, &device->errors);
    device_request request = {0};
    wgpu.AdapterRequestDevice(adapter->handle, &desc,
                              (wgpu_RequestDeviceCallbackInfo){.mode = wgpu_CallbackMode_AllowSpontaneous,
                                                               .callback = receive_device,
                                                               .userdata1 = &request});
    while (!request.is_answered) wgpu.InstanceProcessEvents(adapter->instance);
    device->handle = request.handle;
    if (device->handle) return PLAIT_OK;
    return error_set(
        PLAIT_ERROR_NO_DEVICE, "wgpu-native cannot open %s: %s. Fix: %s.", adapter->info.description, request.refusal,
        adapter->is_vulkan ? "check the driver with `vulkaninfo`" : "update the system, or use device 'cpu'");
}

static plait_status request_device(webgpu_device *device) {
    const webgpu_adapter *adapter = device->adapter;
    plait_status status = request_handle(device, adapter->feature_count);
    // In a later release, an extension's number may stand for a feature that it lists and will not give.
    uint32_t standard_count = 0;
    for (uint32_t i = 0; i < adapter->feature_count; i++) standard_count += !wgpu_is_extension(adapter->features[i]);
    if (status != PLAIT_OK && !wgpu_extensions_are_known()) status = request_handle(device, standard_count);
    if (status != PLAIT_OK) return status;
    device->queue = wgpu.DeviceGetQueue(device->handle);
    if (!adapter_has(adapter, wgpu_FeatureName_TimestampQuery)) return PLAIT_OK;
    errors_catch();
    device->timestamps = wgpu.DeviceCreateQuerySet(
        device->handle, &(wgpu_QuerySetDescriptor){.type = wgpu_QueryType_Timestamp, .count = TIMERS_PER_SUBMISSION});
    return errors_caught(&device->errors, "make timers");
}

// Releasing a device polls it, which aborts the process once it is lost. So a lost one is left as it is.
static void webgpu_close(backend_device *opened) {
    webgpu_device *device = opened;
    ticker_stop(&device->flusher);
    pthread_mutex_lock(&device->lock);
    plait_status status = device->handle ? submission_await(device, last_serial(device)) : PLAIT_OK;
    pipeline_destroy(device, &device->bytes_pipeline);
    cache_clear(&device->idle_chunks);
    pthread_mutex_unlock(&device->lock);
    if (status != PLAIT_OK) return;
    for (uint32_t i = 0; i < MIN(device->buffer_count, OWN_BUFFER_COUNT); i++)
        buffer_destroy(device, buffer_address(i));
    if (device->timestamps) wgpu.QuerySetRelease(device->timestamps);
    if (device->queue) wgpu.QueueRelease(device->queue);
    if (device->handle) wgpu.DeviceRelease(device->handle);
    host_free(device->buffers);
    host_free(device);
}

static plait_status webgpu_open(uint32_t ordinal, backend_device **out_device) {
    const webgpu_adapter *adapter;
    plait_status status = find_adapter(ordinal, &adapter);
    if (status != PLAIT_OK) return status;
    webgpu_device *device = host_allocate(sizeof *device);
    if (!device) return error_host_memory(sizeof *device);
    device->adapter = adapter;
    device->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    bind_groups_init(device);
    staging_create(device);
    status = request_device(device);
    if (status == PLAIT_OK) status = buffers_create_own(device);
    if (status == PLAIT_OK) status = probe_driver(device);
    if (status == PLAIT_OK) {
        // The caller's counters start from nothing.
        cache_clear(&device->idle_chunks);
        staging_create(device);
        device->flushed_at_open = device->flushed;
        status = flush_thread_start(device);
    }
    if (status == PLAIT_OK) *out_device = device;
    if (status != PLAIT_OK) webgpu_close(device);
    return status;
}

// The WGSL depends on where each launch's bindings lie, so program.c has it emitted for each way of binding a kernel.
static void webgpu_get_target(backend_device *opened, compiler_target *out_target) {
    const webgpu_device *device = opened;
    out_target->format = FORMAT_OPTIMISED_IR;
    out_target->emulated_matrix_lanes = MAX(MIN(device->subgroup_size, device->adapter->least_subgroup_size), 1);
}

const backend webgpu_backend = {
    .name = "webgpu",
    .count = webgpu_count,
    .describe = webgpu_describe,
    .open = webgpu_open,
    .describe_open = webgpu_describe_open,
    .close = webgpu_close,
    .get_target = webgpu_get_target,
    .load = program_load,
    .unload = program_unload,
    .get_kernel_stats = program_get_stats,
    .queue = &webgpu_queue,
};
