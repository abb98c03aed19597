// The webgpu back end's memory, streams, events and commands, as the runtime sees them.
#include "backends/webgpu/device.h"
#include "base/memory.h"

enum { HOST_ALIGNMENT = 64 };

typedef struct webgpu_event {
    uint64_t serial;
    bool is_timer;
    uint64_t ticks; // once a timer has completed
} webgpu_event;

// Memory

// A mapped buffer's pointer does not outlast its next use, so "mapped" memory is the host's own. Its address has the
// top bit set, which no buffer's has.
static plait_status allocate(backend_device *device, memory_kind kind, uint64_t size, device_memory *out_memory) {
    *out_memory = (device_memory){0};
    if (kind == MEMORY_DEVICE) return buffer_create(device, wgpu_BufferUsage_Storage, size, &out_memory->address);
    char *allocation = host_allocate(size + HOST_ALIGNMENT);
    if (!allocation) return error_host_memory(size + HOST_ALIGNMENT);
    unsigned char *bytes = (unsigned char *)ir_round_up((uintptr_t)allocation + 1, HOST_ALIGNMENT);
    bytes[-1] = (unsigned char)((char *)bytes - allocation);
    *out_memory = (device_memory){.address = UINT64_C(1) << 63 | (uintptr_t)bytes, .host = bytes};
    return PLAIT_OK;
}

static void release(backend_device *device, memory_kind kind, device_memory memory) {
    unsigned char *bytes = memory.host;
    kind == MEMORY_DEVICE ? buffer_destroy(device, memory.address) : host_free(bytes - bytes[-1]);
}

static void forget(backend_device *opened, device_memory memory) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    if (!memory.host) bind_groups_evict(device, device->buffers[buffer_index(memory.address)].groups);
    pthread_mutex_unlock(&device->lock);
}

static void trim(backend_device *opened) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    cache_clear(&device->idle_chunks);
    pthread_mutex_unlock(&device->lock);
}

static void get_stats(backend_device *opened, plait_stats *stats) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    stats->bind_group_cache = device->bind_groups.stats;
    stats->bind_group_links = device->group_links;
    stats->staging_pool = device->idle_chunks.stats;
    stats->submissions = device->flushed - device->flushed_at_open;
    pthread_mutex_unlock(&device->lock);
}

// Streams and events

static plait_status stream_create(backend_device *opened, backend_stream **out_stream) {
    webgpu_device *device = opened;
    webgpu_stream *stream = *out_stream = host_allocate(sizeof *stream);
    if (!stream) return error_host_memory(sizeof *stream);
    pthread_mutex_lock(&device->lock);
    stream->next = device->streams;
    device->streams = stream;
    pthread_mutex_unlock(&device->lock);
    return PLAIT_OK;
}

static void stream_destroy(backend_device *opened, backend_stream *stream) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    webgpu_stream **link = &device->streams;
    while (*link != stream) link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&device->lock);
    host_free(stream);
}

static plait_status event_create(__attribute__((unused)) backend_device *device, backend_event **out_event) {
    *out_event = host_allocate(sizeof(webgpu_event));
    return *out_event ? PLAIT_OK : error_host_memory(sizeof(webgpu_event));
}

static plait_status create_timer(backend_device *device, backend_event **out_event) {
    plait_status status = event_create(device, out_event);
    if (*out_event) ((webgpu_event *)*out_event)->is_timer = true;
    return status;
}

static void event_destroy(backend_device *opened, backend_event *event) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    staging_cancel(device, &((webgpu_event *)event)->ticks);
    pthread_mutex_unlock(&device->lock);
    host_free(event);
}

static plait_status elapsed(backend_device *opened, backend_event *from, backend_event *to, uint64_t *out_ns) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    uint64_t start = ((webgpu_event *)from)->ticks, end = ((webgpu_event *)to)->ticks;
    pthread_mutex_unlock(&device->lock);
    *out_ns = end > start ? (uint64_t)((double)(end - start) * wgpu_nanoseconds_per_tick(device->queue)) : 0;
    return PLAIT_OK;
}

// Standard WebGPU writes timestamps only around a pass, so a timer is an empty pass.
static plait_status note_time(webgpu_device *device, webgpu_event *timer) {
    submission *open = &device->open;
    staging_range *range = &open->timers[open->timer_count];
    plait_status status = staging_take_download(device, sizeof timer->ticks, range);
    if (status != PLAIT_OK) return status;
    staging_add_readback(device, range->offset, range->size, readback_copy, &timer->ticks);
    wgpu_PassTimestampWrites at_end = {.querySet = device->timestamps,
                                       .beginningOfPassWriteIndex = UINT32_MAX,
                                       .endOfPassWriteIndex = open->timer_count++};
    open->pass = wgpu.CommandEncoderBeginComputePass(submission_encoder(device),
                                                     &(wgpu_ComputePassDescriptor){.timestampWrites = &at_end});
    submission_encoder(device);
    return PLAIT_OK;
}

// Commands

// What the callback got wrong is found before the submission is flushed, and fails it.
static plait_status call_back(webgpu_device *device, const command *work) {
    plait_native_memory memory[IR_MAX_BINDINGS];
    for (size_t i = 0; i < work->arguments_size / sizeof *memory; i++) {
        uint64_t address = (uintptr_t)work->memory[i].base;
        memory[i] = (plait_native_memory){device->buffers[buffer_index(address)].handle, buffer_offset(address),
                                          .size = work->memory[i].size};
    }
    plait_native native = {device->handle, device->queue, .encoder = submission_encoder(device)};
    work->callback(&native, memory, work->host);
    return PLAIT_OK;
}

static plait_status issue(webgpu_device *device, webgpu_stream *stream, const command *work) {
    switch (work->kind) {
    case COMMAND_LAUNCH: return program_launch(device, stream, work);
    case COMMAND_UPLOAD: return transfer_upload(device, work);
    case COMMAND_DOWNLOAD: return transfer_download(device, work, readback_copy);
    case COMMAND_COPY: return transfer_copy_bytes(device, work->to, work->from, work->size);
    case COMMAND_FILL: return transfer_fill_bytes(device, work->to, work->byte, work->size);
    case COMMAND_CALLBACK: return call_back(device, work);
    default: break;
    }
    if (((webgpu_event *)work->event)->is_timer) return note_time(device, work->event);
    submission_encoder(device); // an empty submission, behind the caller's own work
    return PLAIT_OK;
}

// A command may fill several submissions, and a failure of any of them is the stream's.
static plait_status add_work(webgpu_device *device, webgpu_stream *stream, const command *work) {
    stream->serial = UINT64_MAX;
    plait_status status = issue(device, stream, work);
    stream->serial = last_serial(device);
    device->open.is_unfinished = work->continues && status == PLAIT_OK;
    device->is_queue_shared ? submission_flush(device) : submission_flush_if_full(device);
    return status;
}

// All streams are one queue, so their order needs no command.
static plait_status submit(backend_device *opened, backend_stream *on, const command *work) {
    webgpu_device *device = opened;
    webgpu_stream *stream = on;
    webgpu_event *event = work->event;
    pthread_mutex_lock(&device->lock);
    plait_status status = errors_check_lost(&device->errors);
    if (work->kind == COMMAND_AWAIT) {
        if (event->serial > stream->serial) stream->serial = event->serial;
    } else if (status == PLAIT_OK) {
        if (work->kind != COMMAND_SIGNAL || event->is_timer || device->is_queue_shared)
            status = add_work(device, stream, work);
        if (work->kind == COMMAND_SIGNAL) event->serial = stream->serial;
    }
    pthread_mutex_unlock(&device->lock);
    return status;
}

// Waiting

static plait_status take_failure(webgpu_device *device, webgpu_stream *stream) {
    plait_status status = stream->failure;
    stream->failure = PLAIT_OK;
    if (status != PLAIT_OK) return error_set(status, "%s", device->failure_text);
    if (!stream->loop_was_truncated) return errors_take_uncaught(&device->errors);
    stream->loop_was_truncated = false;
    return error_set(
        PLAIT_ERROR_DEVICE,
        "the results are wrong, because this driver (%s) ends an invocation's loops after 65,535 iterations "
        "in all. Fix: use a newer lavapipe, such as conda-forge's mesa-lavapipe, or device 'cpu'.",
        device->adapter->info.version);
}

// The runtime often polls once between two commands, which should not cost a flush. A second poll with no command
// between them means that someone is waiting, so the submission is flushed then.
static plait_status poll_once(webgpu_device *device, uint64_t serial, bool covers_native) {
    if (serial > device->flushed && device->open.was_polled) submission_try_flush(device);
    device->open.was_polled |= serial > device->flushed;
    bool is_busy = covers_native && !native_queue_is_empty(device);
    if (device->completed < serial && device->completed < device->flushed) submission_poll(device);
    plait_status status = errors_check_lost(&device->errors);
    return status == PLAIT_OK && (is_busy || device->completed < serial) ? PLAIT_ERROR_TIMEOUT : status;
}

static plait_status wait_for(backend_device *opened, backend_stream *on, backend_event *event, bool block) {
    webgpu_device *device = opened;
    webgpu_stream *stream = on;
    pthread_mutex_lock(&device->lock);
    bool covers_native = !event && device->is_queue_shared;
    if (covers_native && block) submission_encoder(device); // an empty submission, behind the caller's work
    uint64_t serial = event ? ((webgpu_event *)event)->serial : covers_native ? UINT64_MAX : stream->serial;
    if (serial > last_serial(device)) serial = last_serial(device);
    plait_status status = block ? submission_await(device, serial) : poll_once(device, serial, covers_native);
    if (status == PLAIT_OK) status = take_failure(device, stream);
    pthread_mutex_unlock(&device->lock);
    return status;
}

static void get_native(backend_device *opened, __attribute__((unused)) backend_stream *stream,
                       plait_native *out_native) {
    webgpu_device *device = opened;
    pthread_mutex_lock(&device->lock);
    device->is_queue_shared = true;
    submission_flush(device);
    pthread_mutex_unlock(&device->lock);
    *out_native = (plait_native){.context = device->handle, .stream = device->queue};
}

static bool has_one_stream(__attribute__((unused)) backend_device *device) {
    return true;
}

const backend_queue webgpu_queue = {
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .submit = submit,
    .wait = wait_for,
    .get_native = get_native,
    .has_one_stream = has_one_stream,
    .timer_create = create_timer,
    .elapsed = elapsed,
    .forget = forget,
    .trim = trim,
    .get_stats = get_stats,
};
