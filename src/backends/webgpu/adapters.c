// Lists wgpu-native's adapters, the best first, and reads their features and limits.
#include "backends/webgpu/adapters.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "compiler/emit/wgsl/wgsl.h"
#include "os/processor.h"

enum {
    MAX_ADAPTERS = 16,
    MAX_PRIVATE_BYTES = 32 << 10, // no adapter states a limit, and WGSL promises half of this
    NVIDIA = 0x10DE,
    AMD = 0x1002,
    INTEL = 0x8086,
    NVIDIA_PRIVATE_BYTES = 12 << 10, // its compiler fails on 16,000 bytes, and wgpu then gives the device up
    OWN_BINDINGS = 1,                // the word in which a kernel notes a fault of the driver's
    // On Metal that word is not needed, but the arguments and wgpu's table of buffer sizes each take one of the 31
    // entries that wgpu reports as storage buffers.
    METAL_OWN_BINDINGS = 2,
    // wgpu takes a few of a Metal queue's 2,048 command buffers for each pass, and with none left would wait for ever.
    METAL_MAX_COMMANDS = 256,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static webgpu_adapter adapters[MAX_ADAPTERS];
static uint32_t adapter_count;

// A driver's threads do not come along into a forked child, so the child starts an instance of its own.
static void forget_adapters(void) {
    pthread_mutex_init(&lock, NULL);
    adapter_count = 0;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_adapters);
}

bool adapter_has(const webgpu_adapter *adapter, uint32_t feature) {
    for (uint32_t i = 0; i < adapter->feature_count; i++)
        if (adapter->features[i] == feature) return true;
    return false;
}

static void read_features(webgpu_adapter *adapter) {
    static const struct {
        uint32_t theirs;
        uint64_t ours;
    } wanted[] = {
        {wgpu_FeatureName_TimestampQuery, PLAIT_FEATURE_TIMING},
        {wgpu_FeatureName_Subgroups, PLAIT_FEATURE_SUBGROUPS},
        {wgpu_NativeFeature_Subgroup, PLAIT_FEATURE_SUBGROUPS},
        {wgpu_NativeFeature_ShaderInt64, PLAIT_FEATURE_INT64},
        {wgpu_NativeFeature_ShaderF64, PLAIT_FEATURE_F64},
        {wgpu_NativeFeature_ShaderFloat32Atomic, 0},
        {wgpu_NativeFeature_SubgroupBarrier, 0},
        {wgpu_NativeFeature_Immediates, 0},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (!wgpu.AdapterHasFeature(adapter->handle, wanted[i].theirs)) continue;
        // A timer is an empty pass, whose timestamps Metal leaves as zeros.
        if (adapter->is_metal && wanted[i].ours == PLAIT_FEATURE_TIMING) continue;
        adapter->features[adapter->feature_count++] = wanted[i].theirs;
        adapter->info.features |= wanted[i].ours;
    }
    // An f64 lies in memory as two words, which only a u64 can join.
    if (!(adapter->info.features & PLAIT_FEATURE_INT64)) adapter->info.features &= ~(uint64_t)PLAIT_FEATURE_F64;
}

static void read_limits(webgpu_adapter *adapter) {
    wgpu_Limits *limits = &adapter->limits;
    wgpu.AdapterGetLimits(adapter->handle, limits);
    // A buffer is bound whole, and holds a whole number of the widest accesses.
    uint64_t buffer_bytes = MIN(MIN(limits->maxBufferSize, limits->maxStorageBufferBindingSize), UINT32_MAX) / 16 * 16;
    uint32_t own_bindings = adapter->is_metal ? METAL_OWN_BINDINGS : OWN_BINDINGS;
    adapter->max_commands = adapter->is_metal ? METAL_MAX_COMMANDS : UINT32_MAX;
    adapter->info.limits =
        (plait_limits){.max_buffer_bytes = buffer_bytes,
                       .max_workgroup_bytes = limits->maxComputeWorkgroupStorageSize,
                       .max_private_bytes = MAX_PRIVATE_BYTES,
                       .max_workgroup_size = {limits->maxComputeWorkgroupSizeX, limits->maxComputeWorkgroupSizeY,
                                              limits->maxComputeWorkgroupSizeZ},
                       .max_workgroup_invocations = limits->maxComputeInvocationsPerWorkgroup,
                       .max_bindings = limits->maxStorageBuffersPerShaderStage - own_bindings};
    // WebGPU does not tell how much memory a GPU has.
    if (!adapter->info.is_gpu) adapter->info.memory_bytes = processor_memory_bytes();
}

// wgpu-native does not report it. A driver in software has one size, which opening the device finds.
static uint32_t least_subgroup_size(const plait_device_info *info, uint32_t vendor) {
    if (!info->is_gpu || vendor == NVIDIA || vendor == AMD || strncmp(info->description, "Apple", strlen("Apple")) == 0)
        return IR_SUBGROUP_LANES;
    return vendor == INTEL ? 8 : WGSL_LEAST_SUBGROUP_SIZE;
}

// False for an adapter that runs on OpenGL.
static bool read_adapter(wgpu_Instance instance, wgpu_Adapter handle, webgpu_adapter *out) {
    wgpu_AdapterInfo about = {0};
    wgpu.AdapterGetInfo(handle, &about);
    *out = (webgpu_adapter){.instance = instance,
                            .handle = handle,
                            .type = about.adapterType,
                            .is_vulkan = about.backendType == wgpu_BackendType_Vulkan,
                            .is_metal = about.backendType == wgpu_BackendType_Metal};
    plait_device_info *info = &out->info;
    info->is_gpu = about.adapterType != wgpu_AdapterType_CPU;
    snprintf(info->description, sizeof info->description, "%.*s%s", (int)MIN(about.device.length, 200),
             about.device.length ? about.device.data : "", info->is_gpu ? "" : ", in software");
    const char *system = about.backendType == wgpu_BackendType_Metal   ? "Metal"
                         : about.backendType == wgpu_BackendType_D3D12 ? "Direct3D 12"
                                                                       : "Vulkan";
    snprintf(info->version, sizeof info->version, "wgpu-native %s, %s%s%.*s",
             wgpu_version_text(wgpu.GetVersion(), (char[WGPU_VERSION_CAPACITY]){0}), system,
             about.description.length ? " driver " : "", (int)about.description.length,
             about.description.length ? about.description.data : "");
    wgpu.AdapterInfoFreeMembers(about);
    read_features(out);
    read_limits(out);
    out->least_subgroup_size = least_subgroup_size(info, about.vendorID);
    if (about.vendorID == NVIDIA) info->limits.max_private_bytes = NVIDIA_PRIVATE_BYTES;
    return out->is_vulkan || out->is_metal || about.backendType == wgpu_BackendType_D3D12;
}

static void keep_in_order(wgpu_Instance instance, const wgpu_Adapter *handles, size_t count) {
    static const uint32_t best_first[] = {wgpu_AdapterType_DiscreteGPU, wgpu_AdapterType_IntegratedGPU,
                                          wgpu_AdapterType_Unknown, wgpu_AdapterType_CPU};
    for (size_t type = 0; type < COUNT_OF(best_first); type++) {
        for (size_t i = 0; i < count && adapter_count < MAX_ADAPTERS; i++) {
            bool is_usable = read_adapter(instance, handles[i], &adapters[adapter_count]);
            adapter_count += is_usable && adapters[adapter_count].type == best_first[type];
        }
    }
}

static plait_status find_adapters(void) {
    plait_status status = wgpu_load();
    if (status != PLAIT_OK) return status;
    wgpu_Instance instance = wgpu_create_instance();
    size_t count = wgpu_list_adapters(instance, NULL);
    wgpu_Adapter *handles = count ? host_allocate(count * sizeof *handles) : NULL;
    if (handles) keep_in_order(instance, handles, wgpu_list_adapters(instance, handles));
    if (!adapter_count)
        status = count && !handles ? error_host_memory(count * sizeof *handles) : wgpu_explain_no_adapter();
    if (!adapter_count) wgpu.InstanceRelease(instance);
    host_free(handles);
    return status;
}

plait_status adapters_list(const webgpu_adapter **out_adapters, uint32_t *out_count) {
    pthread_mutex_lock(&lock);
    plait_status status = adapter_count ? PLAIT_OK : find_adapters();
    *out_adapters = adapters;
    *out_count = adapter_count;
    pthread_mutex_unlock(&lock);
    return status;
}
