// Taking streams and events from their pools, and working on a side stream.
#include "runtime/queue/stream_pool.h"

#include "base/memory.h"
#include "os/deadline.h"

static void destroy_stream(device_state *device, resource *self) {
    device->queue_ops->stream_destroy(device->queue_device, ((pooled_handle *)self)->handle);
    host_free(self);
}

static void destroy_event(device_state *device, resource *self) {
    device->queue_ops->event_destroy(device->queue_device, ((pooled_handle *)self)->handle);
    host_free(self);
}

// A kind of stream or event. Its address is its key in the pool.
typedef struct handle_kind {
    const void *key;
    void (*destroy)(device_state *device, resource *self);
} handle_kind;

static const handle_kind stream_kind = {&stream_kind, destroy_stream}, event_kind = {&event_kind, destroy_event},
                         timer_kind = {&timer_kind, destroy_event};

static bool is_unused(const cache_entry *entry, void *device) {
    return resource_is_free(device, (const resource *)entry, NULL);
}

static plait_status take_handle(device_state *device, cache *pool, const handle_kind *kind,
                                plait_status (*create)(backend_device *, void **), pooled_handle **out_handle) {
    cache_key key = {.bytes = &kind->key, .size = sizeof kind->key};
    *out_handle = (pooled_handle *)cache_take(pool, key, is_unused, device);
    if (*out_handle) return PLAIT_OK;
    pooled_handle *part = host_allocate(sizeof *part);
    if (!part) return error_host_memory(sizeof *part);
    part->base = (resource){.entry.key = key, .destroy = kind->destroy};
    plait_status status = create(device->queue_device, &part->handle);
    if (status == PLAIT_OK) *out_handle = part;
    if (status != PLAIT_OK) host_free(part);
    return status;
}

plait_status event_take(device_state *device, bool is_timer, pooled_handle **out_event) {
    return take_handle(device, &device->event_pool, is_timer ? &timer_kind : &event_kind,
                       is_timer ? device->queue_ops->timer_create : device->queue_ops->event_create, out_event);
}

void event_release(device_state *device, pooled_handle *event) {
    if (event) resource_return_to_pool(device, &device->event_pool, &event->base);
}

plait_status side_stream_take(work_queue *queue, side_stream *out_side) {
    device_state *device = queue->device;
    *out_side = (side_stream){0};
    plait_status status =
        take_handle(device, &device->stream_pool, &stream_kind, device->queue_ops->stream_create, &out_side->stream);
    return status == PLAIT_OK ? event_take(device, false, &out_side->event) : status;
}

void side_stream_release(work_queue *queue, side_stream *side) {
    if (side->stream) resource_return_to_pool(queue->device, &queue->device->stream_pool, &side->stream->base);
    event_release(queue->device, side->event);
}

plait_status side_stream_submit(device_state *device, const side_stream *side, const command *work) {
    if (trace_is_on(&device->trace)) return trace_submit(&device->trace, NULL, side->stream->handle, work);
    return device->queue_ops->submit(device->queue_device, side->stream->handle, work);
}

plait_status side_stream_wait(device_state *device, const side_stream *side, uint64_t deadline) {
    bool timed = deadline != NO_DEADLINE;
    for (uint64_t start = timed ? clock_now() : 0;;) {
        plait_status status = device->queue_ops->wait(device->queue_device, side->stream->handle, NULL, !timed);
        if (status == PLAIT_OK) status = stream_take_failure(device, side->stream->handle);
        if (status == PLAIT_OK && trace_is_on(&device->trace))
            trace_note_stream_ended(&device->trace, side->stream->handle);
        if (status != PLAIT_ERROR_TIMEOUT || clock_now() >= deadline) return status;
        if (device->queue_ops->sleep_until) {
            device->queue_ops->sleep_until(device->queue_device, side->stream->handle, NULL, deadline);
        } else {
            pause_between_polls(start, deadline);
        }
    }
}
