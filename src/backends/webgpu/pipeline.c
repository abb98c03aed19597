// Compiles a compute pipeline, and encodes its dispatches, leaving out the state that is already set.
#include <string.h>

#include "backends/webgpu/device.h"

static wgpu_BindGroupLayoutEntry layout_entry(size_t binding, uint32_t type, uint64_t least_size) {
    return (wgpu_BindGroupLayoutEntry){.binding = (uint32_t)binding,
                                       .visibility = wgpu_ShaderStage_Compute,
                                       .buffer = {.type = type,
                                                  .hasDynamicOffset = type == wgpu_BufferBindingType_Uniform,
                                                  .minBindingSize = least_size}};
}

// With each binding's least size stated, wgpu-native checks it for each bind group, and not for each dispatch.
static wgpu_BindGroupLayout create_group_layout(const webgpu_device *device, const wgsl_interface *interface) {
    wgpu_BindGroupLayoutEntry entries[WGSL_FIRST_BUFFER_BINDING + IR_MAX_BINDINGS];
    size_t count = 0;
    if (!interface->pushed)
        entries[count++] =
            layout_entry(WGSL_ARGUMENTS_BINDING, wgpu_BufferBindingType_Uniform, interface->words.count * WORD);
    if (interface->checks_loops)
        entries[count++] = layout_entry(WGSL_FAULT_BINDING, wgpu_BufferBindingType_Storage, WORD);
    for (size_t i = 0; i < interface->buffers.count; i++) {
        bool writable = interface->buffers.items[i].writable;
        uint32_t type = writable ? wgpu_BufferBindingType_Storage : wgpu_BufferBindingType_ReadOnlyStorage;
        entries[count++] = layout_entry(WGSL_FIRST_BUFFER_BINDING + i, type, SMALLEST_BUFFER);
    }
    return wgpu.DeviceCreateBindGroupLayout(device->handle,
                                            &(wgpu_BindGroupLayoutDescriptor){.entryCount = count, .entries = entries});
}

static wgpu_PipelineLayout create_layout(const webgpu_device *device, const pipeline *made) {
    wgpu_PipelineLayoutDescriptor desc = {.bindGroupLayoutCount = 1,
                                          .bindGroupLayouts = &made->layout,
                                          .immediateSize =
                                              made->interface.pushed ? made->interface.words.count * WORD : 0};
    return wgpu.DeviceCreatePipelineLayout(device->handle, &desc);
}

static void release_handles(pipeline *unused) {
    if (unused->handle) wgpu.ComputePipelineRelease(unused->handle);
    if (unused->layout) wgpu.BindGroupLayoutRelease(unused->layout);
    unused->handle = NULL;
    unused->layout = NULL;
}

// The module must be released even where it is invalid.
static plait_status create_module(webgpu_device *device, const char *source, bool is_trusted,
                                  wgpu_ShaderModule *out_module) {
    wgpu_ShaderSourceWGSL code = {.chain.sType = wgpu_SType_ShaderSourceWGSL, .code = {source, strlen(source)}};
    wgpu_ShaderModuleDescriptor desc = {.nextInChain = &code};
    errors_catch();
    *out_module = is_trusted
                      ? wgpu.DeviceCreateShaderModuleTrusted(device->handle, &desc, wgpu_ShaderRuntimeChecks_None)
                      : wgpu.DeviceCreateShaderModule(device->handle, &desc);
    return errors_caught(&device->errors, "compile a kernel");
}

bool pipeline_accepts(webgpu_device *device, const char *source) {
    wgpu_ShaderModule module;
    plait_status status = create_module(device, source, false, &module);
    wgpu.ShaderModuleRelease(module);
    return status == PLAIT_OK;
}

plait_status pipeline_create(webgpu_device *device, const char *source, pipeline *made) {
    wgpu_ShaderModule module;
    plait_status status = create_module(device, source, made->interface.is_trusted, &module);
    if (status == PLAIT_OK) {
        errors_catch();
        made->layout = create_group_layout(device, &made->interface);
        wgpu_ComputePipelineDescriptor desc = {
            .layout = create_layout(device, made),
            .compute = {.module = module, .entryPoint = {EMIT_ENTRY_NAME, strlen(EMIT_ENTRY_NAME)}}};
        made->handle = wgpu.DeviceCreateComputePipeline(device->handle, &desc);
        wgpu.PipelineLayoutRelease(desc.layout);
        status = errors_caught(&device->errors, "compile a kernel");
    }
    wgpu.ShaderModuleRelease(module);
    if (status != PLAIT_OK) release_handles(made);
    return status == PLAIT_ERROR_DEVICE ? PLAIT_ERROR_COMPILER : status;
}

plait_status pipeline_create_own(webgpu_device *device, const char *source, uint32_t buffer_count, uint32_t word_count,
                                 pipeline *out_made) {
    static wgsl_buffer written[] = {{.writable = true}, {.writable = true}};
    *out_made =
        (pipeline){.interface = {.buffers = {.items = written, .count = buffer_count}, .words.count = word_count}};
    return pipeline_create(device, source, out_made);
}

void pipeline_destroy(webgpu_device *device, pipeline *unused) {
    bind_groups_evict(device, unused->groups);
    if (device->open.pipeline == unused) device->open.pipeline = NULL;
    release_handles(unused);
}

// The ring is written to the queue just before its submission, and so after the previous one has read it.
static uint32_t put_in_ring(webgpu_device *device, const uint32_t *words, uint32_t size) {
    uint32_t offset = ir_round_up(device->open.ring_used, device->adapter->limits.minUniformBufferOffsetAlignment);
    if (offset + size > RING_BYTES) {
        submission_flush(device);
        offset = 0;
    }
    memcpy(device->ring + offset, words, size);
    device->open.ring_used = offset + size;
    return offset;
}

plait_status pipeline_dispatch(webgpu_device *device, pipeline *chosen, const uint32_t *indices, const uint32_t *words,
                               const uint32_t workgroups[3]) {
    wgpu_BindGroup group = NULL;
    plait_status status = bind_group_find(device, chosen, indices, &group);
    if (status != PLAIT_OK) return status;
    bool pushed = chosen->interface.pushed;
    uint32_t size = chosen->interface.words.count * WORD, offset = pushed ? 0 : put_in_ring(device, words, size);
    wgpu_ComputePassEncoder pass = submission_pass(device);
    submission *open = &device->open;
    bool switches = open->pipeline != chosen;
    if (switches) wgpu.ComputePassEncoderSetPipeline(pass, chosen->handle);
    if (switches || !pushed || open->group != group)
        wgpu.ComputePassEncoderSetBindGroup(pass, 0, group, !pushed, &offset);
    if (pushed && size && (switches || memcmp(open->pushed, words, size) != 0))
        wgpu.ComputePassEncoderSetImmediates(pass, 0, memcpy(open->pushed, words, size), size);
    open->pipeline = chosen;
    open->group = group;
    wgpu.ComputePassEncoderDispatchWorkgroups(pass, workgroups[0], workgroups[1], workgroups[2]);
    return PLAIT_OK;
}
