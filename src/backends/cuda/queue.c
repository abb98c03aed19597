// The cuda back end's memory, streams and commands.
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "backends/cuda/device.h"
#include "base/memory.h"

enum { MAX_BLOCKS_X = INT32_MAX, MAX_BLOCKS_YZ = 65535 };

// Sets `result` to the call's, made with the device's context current.
#define IN_CONTEXT(result, device, call)                                                                               \
    do {                                                                                                               \
        bool pushed_;                                                                                                  \
        (result) = driver_enter(((cuda_device *)(device))->context, &pushed_);                                         \
        if (!(result)) (result) = (call);                                                                              \
        driver_leave(pushed_);                                                                                         \
    } while (0)

typedef struct mapped_block {
    void *host;
    uint64_t size;
    struct mapped_block *next;
} mapped_block;

// The link to the block that holds `host`, or the list's last link. Call it with the lock held.
static mapped_block **find_mapped(cuda_device *device, const void *host) {
    mapped_block **link = &device->mapped;
    while (*link && (uintptr_t)host - (uintptr_t)(*link)->host >= (*link)->size) link = &(*link)->next;
    return link;
}

static nv_result map_block(mapped_block *block, nv_address *out_address) {
    nv_result result = driver.mapped_allocate(&block->host, block->size, NV_CU_MEMHOSTALLOC_DEVICEMAP);
    if (result) return result;
    result = driver.mapped_address(out_address, block->host, 0);
    if (result) driver.mapped_release(block->host);
    return result;
}

static plait_status allocate_mapped(cuda_device *device, uint64_t size, device_memory *out_memory) {
    mapped_block *block = host_allocate(sizeof *block);
    if (!block) return error_host_memory(sizeof *block);
    block->size = size;
    nv_address address = 0;
    nv_result result;
    IN_CONTEXT(result, device, map_block(block, &address));
    if (result) {
        host_free(block);
        return driver_error(result, "map %" PRIu64 " bytes of the host's", size);
    }
    *out_memory = (device_memory){address, block->host};
    pthread_mutex_lock(&device->lock);
    block->next = device->mapped;
    device->mapped = block;
    pthread_mutex_unlock(&device->lock);
    return PLAIT_OK;
}

static plait_status allocate(backend_device *device, memory_kind kind, uint64_t size, device_memory *out_memory) {
    size = MAX(size, 1); // the driver refuses 0
    if (kind == MEMORY_MAPPED) return allocate_mapped(device, size, out_memory);
    nv_address address = 0;
    nv_result result;
    IN_CONTEXT(result, device, driver.allocate(&address, size));
    *out_memory = (device_memory){.address = address};
    return result ? driver_error(result, "allocate %" PRIu64 " bytes", size) : PLAIT_OK;
}

// What destroys things can fail only on a lost device, which the next wait reports.
static void release(backend_device *opened, memory_kind kind, device_memory memory) {
    cuda_device *device = opened;
    if (kind == MEMORY_MAPPED) {
        pthread_mutex_lock(&device->lock);
        mapped_block **link = find_mapped(device, memory.host), *block = *link;
        if (block) *link = block->next;
        pthread_mutex_unlock(&device->lock);
        host_free(block);
    }
    bool pushed;
    if (!driver_enter(device->context, &pushed))
        kind == MEMORY_MAPPED ? driver.mapped_release(memory.host) : driver.release(memory.address);
    driver_leave(pushed);
}

static plait_status stream_create(backend_device *device, backend_stream **out_stream) {
    nv_stream stream = NULL;
    nv_result result;
    IN_CONTEXT(result, device, driver.stream_create(&stream, NV_CU_STREAM_NON_BLOCKING));
    *out_stream = stream;
    return result ? driver_error(result, "create a stream") : PLAIT_OK;
}

static void stream_destroy(backend_device *device, backend_stream *stream) {
    bool pushed;
    if (!driver_enter(((cuda_device *)device)->context, &pushed)) driver.stream_destroy(stream);
    driver_leave(pushed);
}

static plait_status event_create(backend_device *device, backend_event **out_event) {
    nv_event event = NULL;
    nv_result result;
    IN_CONTEXT(result, device, driver.event_create(&event, NV_CU_EVENT_DISABLE_TIMING));
    *out_event = event;
    return result ? driver_error(result, "create an event") : PLAIT_OK;
}

static void event_destroy(backend_device *device, backend_event *event) {
    bool pushed;
    if (!driver_enter(((cuda_device *)device)->context, &pushed)) driver.event_destroy(event);
    driver_leave(pushed);
}

static nv_result launch_blocks(const cuda_program *program, const void *arguments, const uint32_t *blocks,
                               nv_stream stream) {
    void *extra[] = {(void *)NV_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, (void *)arguments,
                     (void *)NV_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, (void *)&program->arguments_size, NULL};
    return driver.launch(program->function, blocks[0], blocks[1], blocks[2], program->block[0], program->block[1],
                         program->block[2], program->dynamic_shared_bytes, stream, NULL, extra);
}

// Kept out of line, so that other launches do not pay for its copy of the arguments.
__attribute__((noinline)) static nv_result launch_in_parts(const cuda_program *program, const ir_arguments *arguments,
                                                           const uint32_t *blocks, nv_stream stream) {
    _Alignas(16) char part[IR_MAX_ARGUMENTS_SIZE];
    memcpy(part, arguments, program->arguments_size);
    nv_result result = 0;
    for (uint64_t z = 0; z < blocks[2] && !result; z += MAX_BLOCKS_YZ)
        for (uint64_t y = 0; y < blocks[1] && !result; y += MAX_BLOCKS_YZ)
            for (uint64_t x = 0; x < blocks[0] && !result; x += MAX_BLOCKS_X) {
                uint32_t first[3] = {x, y, z};
                uint32_t counts[3] = {MIN(blocks[0] - x, MAX_BLOCKS_X), MIN(blocks[1] - y, MAX_BLOCKS_YZ),
                                      MIN(blocks[2] - z, MAX_BLOCKS_YZ)};
                memcpy(part + offsetof(ir_arguments, first), first, sizeof first);
                result = launch_blocks(program, part, counts, stream);
            }
    return result;
}

static nv_result launch(const cuda_program *program, const ir_arguments *arguments, nv_stream stream) {
    const uint32_t *groups = arguments->groups;
    uint32_t blocks[3] = {(groups[0] - 1) / program->groups_per_block + 1, groups[1], groups[2]};
    bool fits = blocks[0] <= MAX_BLOCKS_X && blocks[1] <= MAX_BLOCKS_YZ && blocks[2] <= MAX_BLOCKS_YZ;
    return fits ? launch_blocks(program, arguments, blocks, stream)
                : launch_in_parts(program, arguments, blocks, stream);
}

// The driver is done with ordinary memory when its call returns, but reads memory that the caller has pinned, or that
// CUDA manages, only when the stream gets there.
static nv_result upload(cuda_device *device, const command *work, nv_stream stream) {
    nv_result result = driver.upload(work->to, work->host, work->size, stream);
    pthread_mutex_lock(&device->lock);
    bool ours = *find_mapped(device, work->host);
    pthread_mutex_unlock(&device->lock);
    if (result || ours) return result;
    unsigned attribute = NV_CU_POINTER_ATTRIBUTE_MEMORY_TYPE, type = 0; // stays 0 for ordinary memory
    void *value = &type;
    bool ordinary = driver.pointer_attributes(1, &attribute, &value, (uintptr_t)work->host) == 0 && type == 0;
    return ordinary ? 0 : driver.stream_wait(stream);
}

static nv_result issue(cuda_device *device, nv_stream stream, const command *work) {
    switch (work->kind) {
    case COMMAND_LAUNCH: return launch(work->program, work->arguments, stream);
    case COMMAND_UPLOAD: return upload(device, work, stream);
    case COMMAND_DOWNLOAD: return driver.download(work->host, work->from, work->size, stream);
    case COMMAND_COPY: return driver.copy(work->to, work->from, work->size, stream);
    case COMMAND_FILL: return driver.fill(work->to, work->byte, work->size, stream);
    case COMMAND_SIGNAL: return driver.event_record(work->event, stream);
    case COMMAND_AWAIT: break;
    }
    return driver.stream_await(stream, work->event, 0);
}

static plait_status submit(backend_device *device, backend_stream *stream, const command *work) {
    static const char *const requests[] = {
        [COMMAND_LAUNCH] = "launch a kernel", [COMMAND_UPLOAD] = "upload data", [COMMAND_DOWNLOAD] = "download data",
        [COMMAND_COPY] = "copy data",         [COMMAND_FILL] = "fill memory",   [COMMAND_SIGNAL] = "record an event",
        [COMMAND_AWAIT] = "await an event",
    };
    nv_result result;
    IN_CONTEXT(result, device, issue(device, stream, work));
    return result ? driver_error(result, "%s", requests[work->kind]) : PLAIT_OK;
}

static nv_result wait_in_context(nv_stream stream, nv_event event, bool block) {
    if (event) return block ? driver.event_wait(event) : driver.event_query(event);
    return block ? driver.stream_wait(stream) : driver.stream_query(stream);
}

static plait_status wait_for(backend_device *device, backend_stream *stream, backend_event *event, bool block) {
    nv_result result;
    IN_CONTEXT(result, device, wait_in_context(stream, event, block));
    if (result == NV_CUDA_ERROR_NOT_READY) return PLAIT_ERROR_TIMEOUT;
    return result ? driver_error(result, "finish the queued work") : PLAIT_OK;
}

static void get_native(backend_device *device, backend_stream *stream, plait_native *out_native) {
    *out_native = (plait_native){.context = ((cuda_device *)device)->context, .stream = stream};
}

const backend_queue cuda_queue = {
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .submit = submit,
    .wait = wait_for,
    .get_native = get_native,
    .kernels_reach_mapped = true,
};
