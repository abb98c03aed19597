// The workloads' own WGSL, handed to wgpu-native as a plain C program would.
#include "wgpu_peer.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

// Declarations alone, which a test holds against wgpu-native's headers.
#include "../src/backends/webgpu/native.h"

enum { MAX_ADAPTERS = 64 };

static wgpu_calls wgpu;
static wgpu_Instance instance;
static wgpu_Device device;
static wgpu_Queue queue;

static int find_library(struct dl_phdr_info *loaded, __attribute__((unused)) size_t size, void *out_path) {
    *(const char **)out_path = loaded->dlpi_name;
    return strstr(loaded->dlpi_name, "wgpu_native") != NULL;
}

static void load_calls(void) {
    const char *path = NULL;
    void *library = dl_iterate_phdr(find_library, &path) ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!library) die("no library with 'wgpu_native' in its name is loaded. Fix: unset PLAIT_WGPU.");
#define LOAD(result, name, ...) *(void **)&wgpu.name = dlsym(library, "wgpu" #name);
    WGPU_CALLS(LOAD, WGPU_OURS)
    WGPU_EXTENSION_CALLS(LOAD, WGPU_OURS)
    if (!wgpu.InstanceEnumerateAdapters || !wgpu.DevicePoll)
        die("the peer needs two calls of wgpu.h that this wgpu-native lacks. Fix: `pip install 'wgpu==0.33.*'`.");
}

static wgpu_Adapter find_adapter(const char *description) {
    wgpu_Adapter adapters[MAX_ADAPTERS];
    size_t count = wgpu.InstanceEnumerateAdapters(instance, NULL, NULL);
    if (count <= MAX_ADAPTERS) wgpu.InstanceEnumerateAdapters(instance, NULL, adapters);
    for (size_t i = 0; i < count && count <= MAX_ADAPTERS; i++) {
        wgpu_AdapterInfo about = {0};
        wgpu.AdapterGetInfo(adapters[i], &about);
        bool is_native = about.backendType == wgpu_BackendType_Vulkan || about.backendType == wgpu_BackendType_Metal;
        bool is_same = is_native && strncmp(description, about.device.data, about.device.length) == 0;
        wgpu.AdapterInfoFreeMembers(about);
        if (is_same) return adapters[i];
    }
    die("the peer does not find the adapter '%s'", description);
}

static void receive_device(__attribute__((unused)) uint32_t status, wgpu_Device opened, wgpu_StringView message,
                           __attribute__((unused)) void *first, __attribute__((unused)) void *second) {
    if (!opened) die("the peer cannot open its device: %.*s", (int)message.length, message.data);
    device = opened;
}

// With no callback for errors, wgpu-native prints one and ends the program.
const char *wgpu_peer_open(plait_device *webgpu) {
    const plait_device_info *info;
    require(plait_device_get_info(webgpu, &info));
    load_calls();
    instance = wgpu.CreateInstance(NULL);
    wgpu_Adapter adapter = find_adapter(info->description);
    wgpu_Limits limits = {0};
    wgpu.AdapterGetLimits(adapter, &limits);
    wgpu.AdapterRequestDevice(
        adapter, &(wgpu_DeviceDescriptor){.requiredLimits = &limits},
        (wgpu_RequestDeviceCallbackInfo){.mode = wgpu_CallbackMode_AllowSpontaneous, .callback = receive_device});
    queue = wgpu.DeviceGetQueue(device);
    return "the original WGSL, handed to the same wgpu-native by plain C";
}

void wgpu_peer_close(void) {
    wgpu.QueueRelease(queue);
    wgpu.DeviceRelease(device);
    wgpu.InstanceRelease(instance);
}

static void submit(wgpu_CommandEncoder encoder) {
    wgpu_CommandBuffer commands = wgpu.CommandEncoderFinish(encoder, NULL);
    wgpu.QueueSubmit(queue, 1, &commands);
    wgpu.CommandBufferRelease(commands);
    wgpu.CommandEncoderRelease(encoder);
}

static void note_done(__attribute__((unused)) uint32_t status, __attribute__((unused)) wgpu_StringView message,
                      void *done, __attribute__((unused)) void *unused) {
    *(bool *)done = true;
}

static void wait_for_queue(const shader *ready) {
    bool done = !ready->spins;
    wgpu_QueueWorkDoneCallbackInfo then = {
        .mode = wgpu_CallbackMode_AllowSpontaneous, .callback = note_done, .userdata1 = &done};
    if (ready->spins) wgpu.QueueOnSubmittedWorkDone(queue, then);
    do {
        wgpu.DevicePoll(device, !ready->spins, NULL);
    } while (!done);
}

static wgpu_Buffer create_buffer(uint64_t usage, size_t size) {
    return wgpu.DeviceCreateBuffer(device, &(wgpu_BufferDescriptor){.usage = usage, .size = size});
}

static void check_mapped(uint32_t status, wgpu_StringView message, __attribute__((unused)) void *first,
                         __attribute__((unused)) void *second) {
    if (status != wgpu_MapAsyncStatus_Success) die("the peer cannot map: %.*s", (int)message.length, message.data);
}

// Ends the encoder's work with a download.
static void download(shader *ready, wgpu_CommandEncoder encoder, unsigned buffer, size_t offset, void *out_data,
                     size_t size) {
    if (size > ready->readback_size) {
        if (ready->readback) wgpu.BufferRelease(ready->readback);
        ready->readback = create_buffer(wgpu_BufferUsage_MapRead | wgpu_BufferUsage_CopyDst, size);
        ready->readback_size = size;
    }
    wgpu.CommandEncoderCopyBufferToBuffer(encoder, ready->storage[buffer], offset, ready->readback, 0, size);
    submit(encoder);
    wgpu.BufferMapAsync(
        ready->readback, wgpu_MapMode_Read, 0, size,
        (wgpu_BufferMapCallbackInfo){.mode = wgpu_CallbackMode_AllowSpontaneous, .callback = check_mapped});
    wait_for_queue(ready);
    memcpy(out_data, wgpu.BufferGetMappedRange(ready->readback, 0, size), size);
    wgpu.BufferUnmap(ready->readback);
}

static void read_buffer(void *ready, unsigned buffer, size_t offset, void *out_data, size_t size) {
    download(ready, wgpu.DeviceCreateCommandEncoder(device, NULL), buffer, offset, out_data, size);
}

static void write_buffer(void *ready, unsigned buffer, size_t offset, const void *data, size_t size) {
    wgpu.QueueWriteBuffer(queue, ((shader *)ready)->storage[buffer], offset, data, size);
    wgpu.QueueSubmit(queue, 0, NULL);
    wait_for_queue(ready);
}

static wgpu_ComputePipeline compile(const workload *work, wgpu_BindGroupLayout group_layout) {
    wgpu_ShaderSourceWGSL source = {.chain.sType = wgpu_SType_ShaderSourceWGSL,
                                    .code = {work->wgsl, strlen(work->wgsl)}};
    wgpu_PipelineLayoutDescriptor layout = {.bindGroupLayoutCount = 1, .bindGroupLayouts = &group_layout};
    wgpu_ComputePipelineDescriptor desc = {
        .layout = wgpu.DeviceCreatePipelineLayout(device, &layout),
        .compute = {.module =
                        wgpu.DeviceCreateShaderModule(device, &(wgpu_ShaderModuleDescriptor){.nextInChain = &source}),
                    .entryPoint = {"main", strlen("main")},
                    .constantCount = work->n != 0,
                    .constants = &(wgpu_ConstantEntry){.key = {"n", 1}, .value = work->n}}};
    wgpu_ComputePipeline pipeline = wgpu.DeviceCreateComputePipeline(device, &desc);
    wgpu.ShaderModuleRelease(desc.compute.module);
    wgpu.PipelineLayoutRelease(desc.layout);
    return pipeline;
}

static void create_buffers(shader *ready, const shader *other) {
    const workload *work = ready->work;
    uint64_t usage = wgpu_BufferUsage_Storage | wgpu_BufferUsage_CopySrc | wgpu_BufferUsage_CopyDst;
    for (unsigned i = 0, last = work->buffer_count - 1; i <= last; i++) {
        unsigned swapped = i == 0 || i == last ? last - i : i;
        ready->storage[i] = other ? other->storage[swapped] : create_buffer(usage, workload_bytes(work, i));
    }
    if (!work->uniform_size) return;
    ready->uniform = create_buffer(wgpu_BufferUsage_Uniform | wgpu_BufferUsage_CopyDst, work->uniform_size);
    wgpu.QueueWriteBuffer(queue, ready->uniform, 0, work->uniform, work->uniform_size);
}

void shader_create_reverse(shader *out_shader, const workload *work, const shader *other) {
    *out_shader = (shader){.work = work, .borrows = other, .buffers = {write_buffer, read_buffer, out_shader}};
    create_buffers(out_shader, other);
    wgpu_BindGroupLayoutEntry slots[MAX_BINDINGS];
    wgpu_BindGroupEntry entries[MAX_BINDINGS];
    unsigned count = work->buffer_count + (work->uniform_size != 0);
    for (unsigned i = 0; i < count; i++) {
        uint32_t type = wgpu_BufferBindingType_Uniform;
        if (i < work->buffer_count) {
            type = work->buffers[i].is_output ? wgpu_BufferBindingType_Storage : wgpu_BufferBindingType_ReadOnlyStorage;
            entries[i] = (wgpu_BindGroupEntry){
                .binding = work->buffers[i].binding, .buffer = out_shader->storage[i], .size = workload_bytes(work, i)};
        } else {
            entries[i] = (wgpu_BindGroupEntry){
                .binding = work->buffers[i - 1].binding + 1, .buffer = out_shader->uniform, .size = work->uniform_size};
        }
        slots[i] = (wgpu_BindGroupLayoutEntry){.binding = entries[i].binding,
                                               .visibility = wgpu_ShaderStage_Compute,
                                               .buffer = {.type = type, .minBindingSize = entries[i].size}};
    }
    wgpu_BindGroupLayout layout = wgpu.DeviceCreateBindGroupLayout(
        device, &(wgpu_BindGroupLayoutDescriptor){.entryCount = count, .entries = slots});
    out_shader->pipeline = compile(work, layout);
    out_shader->group = wgpu.DeviceCreateBindGroup(
        device, &(wgpu_BindGroupDescriptor){.layout = layout, .entryCount = count, .entries = entries});
    wgpu.BindGroupLayoutRelease(layout);
}

void shader_create(shader *out_shader, const workload *work) {
    shader_create_reverse(out_shader, work, NULL);
}

void shader_free(shader *ready) {
    wgpu.BindGroupRelease(ready->group);
    wgpu.ComputePipelineRelease(ready->pipeline);
    for (unsigned i = 0; !ready->borrows && i < ready->work->buffer_count; i++) wgpu.BufferRelease(ready->storage[i]);
    if (ready->uniform) wgpu.BufferRelease(ready->uniform);
    if (ready->readback) wgpu.BufferRelease(ready->readback);
}

static wgpu_CommandEncoder encode_pass(const shader *shaders, unsigned count, unsigned rounds) {
    wgpu_CommandEncoder encoder = wgpu.DeviceCreateCommandEncoder(device, NULL);
    wgpu_ComputePassEncoder pass = wgpu.CommandEncoderBeginComputePass(encoder, &(wgpu_ComputePassDescriptor){0});
    for (unsigned i = 0; i < rounds; i++) {
        const shader *ready = &shaders[i % count];
        if (i == 0 || count > 1) {
            wgpu.ComputePassEncoderSetPipeline(pass, ready->pipeline);
            wgpu.ComputePassEncoderSetBindGroup(pass, 0, ready->group, 0, NULL);
        }
        const uint32_t *groups = ready->work->groups;
        wgpu.ComputePassEncoderDispatchWorkgroups(pass, groups[0], groups[1], groups[2]);
    }
    wgpu.ComputePassEncoderEnd(pass);
    wgpu.ComputePassEncoderRelease(pass);
    return encoder;
}

void shader_run(shader *ready, unsigned rounds) {
    submit(encode_pass(ready, 1, rounds));
    wait_for_queue(ready);
}

void shaders_take_turns(shader *pair, unsigned steps) {
    submit(encode_pass(pair, 2, steps));
    wait_for_queue(pair);
}

void shader_round_trip(shader *ready, const void *input, void *out_output) {
    wgpu.QueueWriteBuffer(queue, ready->storage[0], 0, input, workload_bytes(ready->work, 0));
    download(ready, encode_pass(ready, 1, 1), 1, 0, out_output, workload_bytes(ready->work, 1));
}
