// Puts the runtime's commands into batches, decides when a batch is flushed, and answers the runtime's waits.
#include "backends/vulkan/queue.h"

#include <sys/param.h>

#include "backends/vulkan/flush_thread.h"
#include "backends/vulkan/graph.h"
#include "backends/vulkan/timer.h"
#include "backends/vulkan/transfer.h"
#include "base/memory.h"
#include "os/deadline.h"

enum {
    FULL_BATCH_LOG2 = 6,
    NATIVE_POLL_NS = 10000000, // that a poll gives an empty batch to pass through a queue that may be idle
};

// Memory, streams and events

static plait_status allocate(backend_device *device, memory_kind kind, uint64_t size, device_memory *out_memory) {
    return vulkan_allocate(device, kind == MEMORY_MAPPED ? USE_MAPPED : USE_DEVICE, size, out_memory);
}

static void release(backend_device *device, __attribute__((unused)) memory_kind kind, device_memory memory) {
    vulkan_release(device, &memory);
}

// The runtime's threads would stage through mapped memory, which pays only where that is cached and the host cannot
// reach the device's own.
static bool is_pageable(backend_device *opened, __attribute__((unused)) const void *host) {
    const vulkan_memory *memory = &((vulkan_device *)opened)->memory;
    return !vulkan_memory_is_unified(memory) && memory->types[USE_MAPPED].flags & vk_MEMORY_PROPERTY_HOST_CACHED_BIT;
}

static bool has_one_stream(backend_device *opened) {
    const vulkan_device *device = opened;
    return device->adapter->families[FAMILY_COMPUTE].queue_count == 1 && !vulkan_memory_is_unified(&device->memory);
}

static plait_status stream_create(backend_device *device, backend_stream **out_stream) {
    vulkan_stream *stream = NULL;
    plait_status status = vulkan_stream_create(device, &stream);
    *out_stream = stream;
    return status;
}

static void stream_destroy(__attribute__((unused)) backend_device *device, backend_stream *stream) {
    vulkan_stream_release(stream);
}

static plait_status event_create(__attribute__((unused)) backend_device *device, backend_event **out_event) {
    *out_event = host_allocate(sizeof(vulkan_event));
    return *out_event ? PLAIT_OK : error_host_memory(sizeof(vulkan_event));
}

static void event_destroy(backend_device *device, backend_event *event) {
    ((vulkan_event *)event)->ticks ? vulkan_timer_release(device, event) : host_free(event);
}

static stream_point point_of(vulkan_device *device, const vulkan_event *event) {
    pthread_mutex_lock(&device->lock);
    stream_point point = event->point;
    pthread_mutex_unlock(&device->lock);
    return point;
}

// Commands

static plait_status launch(vulkan_stream *stream, const command *work) {
    plait_status status = PLAIT_OK;
    uint32_t argument_bytes = vulkan_argument_bytes(work);
    uint64_t parts = vulkan_count_parts(stream->device, work), offset = 0;
    for (uint64_t part = 0; status == PLAIT_OK && part < parts; part++) {
        if (argument_bytes) status = vulkan_batch_take_arguments(stream, argument_bytes, &offset);
        bool needs_barrier = !part || !stream->open.encoder.commands;
        if (status == PLAIT_OK)
            status = vulkan_batch_begin_command(stream, stream->home, needs_barrier ? vulkan_stage_of(work) : 0);
        if (status == PLAIT_OK) vulkan_encode_part(&stream->open.encoder, work, part, &stream->argument_ring, offset);
    }
    return status;
}

static plait_native native_of(const vulkan_stream *stream) {
    const vulkan_adapter *adapter = stream->device->adapter;
    return (plait_native){.context = stream->device->handle,
                          .stream = stream->home->handle,
                          .instance = adapter->instance->handle,
                          .physical_device = adapter->handle,
                          .queue_family = adapter->families[FAMILY_COMPUTE].index};
}

static plait_status call_back(vulkan_stream *stream, const command *work) {
    plait_status status = vulkan_batch_begin_command(stream, stream->home, vk_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    if (status != PLAIT_OK) return status;
    plait_native_memory memory[IR_MAX_BINDINGS];
    for (size_t i = 0; i < work->arguments_size / sizeof *memory; i++) {
        buffer_position start = vulkan_locate(stream->device, (uintptr_t)work->memory[i].base);
        memory[i] = (plait_native_memory){start.buffer, start.offset, .size = work->memory[i].size};
    }
    plait_native native = native_of(stream);
    native.encoder = stream->open.encoder.commands;
    work->callback(&native, memory, work->host);
    stream->open.encoder.bound = NULL;
    stream->open.encoder.host_sources |= vk_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    return PLAIT_OK;
}

// A signal ends its batch, so that its event does not wait for later work.
static plait_status signal_event(vulkan_stream *stream, const command *work) {
    vulkan_event *event = work->event;
    plait_status status = event->ticks ? vulkan_timer_write(stream, event) : PLAIT_OK;
    if (status == PLAIT_OK && stream->home->is_exposed) status = vulkan_batch_begin_command(stream, stream->home, 0);
    if (status != PLAIT_OK) return status;
    if (!work->continues) vulkan_batch_flush(stream, NULL);
    pthread_mutex_lock(&stream->device->lock);
    event->point = (stream_point){stream, vulkan_batch_last(stream)};
    pthread_mutex_unlock(&stream->device->lock);
    return PLAIT_OK;
}

// A submission costs as much as several commands. So a kernel goes at once to a stream that is idle, and the further
// the stream is ahead of the device, the more commands it gathers: 4, 16, and then 64.
static void flush_or_gather(vulkan_stream *stream, const command *work) {
    open_batch *open = &stream->open;
    if (!open->encoder.commands) return;
    uint64_t ahead = stream->flushed - stream->completed;
    bool is_due = open->command_count >> MIN(2 * ahead, FULL_BATCH_LOG2) &&
                  (work->kind == COMMAND_LAUNCH || open->command_count >> FULL_BATCH_LOG2);
    open->is_unfinished = work->continues;
    if (stream->home->is_exposed || (is_due && !work->continues)) return vulkan_batch_flush(stream, NULL);
    if (!work->continues) vulkan_flush_soon(stream);
}

static plait_status submit(backend_device *opened, backend_stream *on, const command *work) {
    vulkan_device *device = opened;
    vulkan_stream *stream = on;
    if (device->is_lost) return vulkan_check(device, vk_ERROR_DEVICE_LOST, "queue some work");
    plait_status status = PLAIT_OK;
    uint64_t flushed = stream->flushed;
    stream_point awaited = {0};
    if (work->kind == COMMAND_AWAIT) awaited = vulkan_point_flush(point_of(device, work->event));
    if (work->kind == COMMAND_UPLOAD || work->kind == COMMAND_DOWNLOAD) status = vulkan_transfer(stream, work);
    pthread_mutex_lock(&stream->lock);
    switch (work->kind) {
    case COMMAND_LAUNCH: status = launch(stream, work); break;
    case COMMAND_COPY:
    case COMMAND_FILL: status = vulkan_copy_or_fill(stream, work); break;
    case COMMAND_SIGNAL: status = signal_event(stream, work); break;
    case COMMAND_AWAIT: vulkan_batch_await(stream, awaited); break;
    case COMMAND_CALLBACK: status = call_back(stream, work); break;
    case COMMAND_GRAPH: status = vulkan_graph_launch(stream, work->graph); break;
    case COMMAND_UPLOAD:
    case COMMAND_DOWNLOAD: break;
    }
    if (work->kind == COMMAND_AWAIT && stream->home->is_exposed) vulkan_batch_flush(stream, NULL);
    flush_or_gather(stream, work);
    pthread_mutex_unlock(&stream->lock);
    // The runtime takes it that nothing of a failed command runs, so any part that was submitted must end first.
    if (status != PLAIT_OK && stream->flushed != flushed)
        vulkan_point_sleep((stream_point){stream, UINT64_MAX}, NO_DEADLINE);
    return status;
}

// Waiting

// The runtime often polls once between two commands, which should not cost a flush. A second poll with no command
// between them means that someone is waiting.
static bool is_first_poll_of_open_batch(vulkan_stream *stream) {
    pthread_mutex_lock(&stream->lock);
    bool is_first = stream->open.encoder.commands && !stream->open.was_polled;
    stream->open.was_polled = true;
    pthread_mutex_unlock(&stream->lock);
    return is_first && !stream->device->is_lost;
}

// Vulkan cannot say whether a queue is idle. So once our own work has ended, an empty batch follows the caller's.
static plait_status wait_with_native_work(vulkan_stream *stream, bool block) {
    stream_point end = {stream, UINT64_MAX};
    plait_status status = block ? PLAIT_OK : vulkan_point_reach(end, 0);
    if (status != PLAIT_OK) return status;
    pthread_mutex_lock(&stream->lock);
    status = vulkan_batch_begin_command(stream, stream->home, 0);
    vulkan_batch_flush(stream, NULL);
    pthread_mutex_unlock(&stream->lock);
    plait_status ended = vulkan_point_reach(end, block ? NO_DEADLINE : deadline_after(NATIVE_POLL_NS));
    return ended == PLAIT_OK ? status : ended;
}

static plait_status wait_for(backend_device *device, backend_stream *on, backend_event *event, bool block) {
    vulkan_stream *stream = on;
    if (event) return vulkan_point_reach(point_of(device, event), block ? NO_DEADLINE : 0);
    if (stream->is_exposed) return wait_with_native_work(stream, block);
    if (!block && is_first_poll_of_open_batch(stream)) return PLAIT_ERROR_TIMEOUT;
    return vulkan_point_reach((stream_point){stream, UINT64_MAX}, block ? NO_DEADLINE : 0);
}

static plait_status take_failure(__attribute__((unused)) backend_device *device, backend_stream *stream) {
    return vulkan_stream_take_failure(stream);
}

static void sleep_until(backend_device *device, backend_stream *stream, backend_event *event, uint64_t deadline) {
    vulkan_point_sleep(event ? point_of(device, event) : (stream_point){stream, UINT64_MAX}, deadline);
}

// From here on the queue's streams leave no batch open, so the flush thread never submits while the caller does.
static void get_native(backend_device *opened, backend_stream *on, plait_native *out_native) {
    vulkan_stream *stream = on;
    stream->is_exposed = stream->home->is_exposed = true;
    for (vulkan_stream *each = ((vulkan_device *)opened)->streams; each; each = each->next) {
        pthread_mutex_lock(&each->lock);
        bool shares_queue = each->home == stream->home;
        if (shares_queue && each->completed < vulkan_batch_last(each)) vulkan_batch_begin_command(each, each->home, 0);
        if (shares_queue) vulkan_batch_flush(each, NULL);
        pthread_mutex_unlock(&each->lock);
    }
    *out_native = native_of(stream);
}

static void get_stats(backend_device *device, plait_stats *stats) {
    stats->submissions = ((vulkan_device *)device)->submissions;
}

const backend_queue vulkan_queue = {
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .submit = submit,
    .wait = wait_for,
    .take_failure = take_failure,
    .sleep_until = sleep_until,
    .get_native = get_native,
    .kernels_reach_mapped = true,
    .maps_host_visible = true,
    .has_one_stream = has_one_stream,
    .timer_create = vulkan_timer_create,
    .elapsed = vulkan_timer_elapsed,
    .is_pageable = is_pageable,
    .graph_create = vulkan_graph_create,
    .graph_update = vulkan_graph_update,
    .graph_destroy = vulkan_graph_destroy,
    .trim = vulkan_streams_trim,
    .get_stats = get_stats,
};
