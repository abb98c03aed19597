// Finds out, by compiling and running small kernels when a device is opened, what wgpu-native does not report about
// itself and the driver.
#include <stdio.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"

static const unsigned char subgroup_size[] = {
#include "embedded/subgroup_size.wgsl.inc"
};

static const unsigned char long_loop[] = {
#include "embedded/long_loop.wgsl.inc"
};

enum { LONG_LOOP_ITERATIONS = 70000 }; // older lavapipes stop at 65,535

static plait_status run_probe(webgpu_device *device, const char *source, uint32_t *out_answer) {
    pipeline probe;
    plait_status status = pipeline_create_own(device, source, 1, 4, &probe);
    if (status == PLAIT_OK)
        status = pipeline_dispatch(device, &probe, (uint32_t[]){BUFFER_FAULT}, (uint32_t[4]){LONG_LOOP_ITERATIONS},
                                   (uint32_t[]){1, 1, 1});
    if (status == PLAIT_OK)
        status = transfer_download(
            device, &(command){.from = buffer_address(BUFFER_FAULT), .size = WORD, .host = out_answer}, readback_copy);
    if (status == PLAIT_OK) status = submission_await(device, last_serial(device));
    pipeline_destroy(device, &probe);
    return status;
}

// An extension's number is taken on trust only in the release that we know. In another, the compiler decides.
static bool has_feature(webgpu_device *device, uint32_t feature, const char *use) {
    return wgpu_extensions_are_known() ? adapter_has(device->adapter, feature) : pipeline_accepts(device, use);
}

static void probe_features(webgpu_device *device) {
    const webgpu_adapter *adapter = device->adapter;
    wgsl_options *dialect = &device->dialect;
    *dialect = (wgsl_options){.is_lavapipe = !adapter->info.is_gpu};
    dialect->has_float_atomics =
        has_feature(device, wgpu_NativeFeature_ShaderFloat32Atomic,
                    "@group(0) @binding(0) var<storage, read_write> x: atomic<f32>; fn f() { atomicAdd(&x, 1f); }");
    if (has_feature(device, wgpu_NativeFeature_Immediates, "struct X { x: vec4u } var<immediate> x: X;"))
        dialect->push_constant_bytes = MIN(adapter->limits.maxImmediateSize, MAX_PUSHED_BYTES);
    dialect->has_int64 = has_feature(device, wgpu_NativeFeature_ShaderInt64, "fn f(x: u64) {}");
    if (!dialect->has_int64) device->lacked_features |= PLAIT_FEATURE_INT64 | PLAIT_FEATURE_F64;
    if (!has_feature(device, wgpu_NativeFeature_ShaderF64, "fn f(x: f64) {}"))
        device->lacked_features |= PLAIT_FEATURE_F64;
    // The standard's subgroups need the directive, which 29 refuses.
    dialect->enables_subgroups = has_feature(device, wgpu_FeatureName_Subgroups, WGSL_ENABLE_SUBGROUPS);
    if (!dialect->enables_subgroups && !has_feature(device, wgpu_NativeFeature_Subgroup, (const char *)subgroup_size))
        device->lacked_features |= PLAIT_FEATURE_SUBGROUPS;
}

static plait_status probe_subgroup_size(webgpu_device *device) {
    char source[sizeof WGSL_ENABLE_SUBGROUPS + sizeof subgroup_size];
    snprintf(source, sizeof source, "%s%s", device->dialect.enables_subgroups ? WGSL_ENABLE_SUBGROUPS : "",
             (const char *)subgroup_size);
    return run_probe(device, source, &device->subgroup_size);
}

plait_status probe_driver(webgpu_device *device) {
    const plait_device_info *info = &device->adapter->info;
    uint32_t iterations = 0;
    plait_status status = PLAIT_OK;
    pthread_mutex_lock(&device->lock);
    probe_features(device);
    if (info->features & ~device->lacked_features & PLAIT_FEATURE_SUBGROUPS) status = probe_subgroup_size(device);
    if (status == PLAIT_OK && !info->is_gpu) {
        status = run_probe(device, (const char *)long_loop, &iterations);
        device->dialect.is_old_lavapipe = iterations != LONG_LOOP_ITERATIONS;
    }
    // Vulkan keeps every access to a buffer inside it, and Metal does not. A loop that ends early undoes our proofs.
    device->dialect.is_trusted = device->adapter->is_vulkan && !device->dialect.is_old_lavapipe &&
                                 wgpu_extensions_are_known() && wgpu.DeviceCreateShaderModuleTrusted;
    pthread_mutex_unlock(&device->lock);
    return status;
}
