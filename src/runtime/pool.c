// Pools of memory, streams and events, and the list of what waits to go back to the driver.
#include "runtime/pool.h"

#include <inttypes.h>

#include "base/memory.h"
#include "runtime/deadline.h"

enum {
    POOLED_BLOCKS = 1024,
    POOLED_LANES = 16,
    POOLED_SHARE = 8, // the pool holds at most this fraction of the device's memory
    SMALLEST_BLOCK = 256,
    LARGEST_STEP = 16 << 20, // between two size classes
};
#define POOLED_BYTES (UINT64_C(4) << 30)
#define ASSUMED_MEMORY_BYTES (UINT64_C(8) << 30) // of a device that does not tell

// Retiring

void resource_retire(device_state *device, resource *thing) {
    thing->next_retired = device->retired;
    device->retired = thing;
    device->retired_bytes += thing->entry.bytes;
}

void resources_collect(work_queue *queue) {
    device_state *device = queue->device;
    resource *unused = NULL;
    for (resource **link = &device->retired; *link;) {
        resource *thing = *link;
        if (thing->busy_until > queue->completed) {
            link = &thing->next_retired;
            continue;
        }
        *link = thing->next_retired;
        device->retired_bytes -= thing->entry.bytes;
        thing->next_retired = unused;
        unused = thing;
    }
    if (!unused) return;
    device_unlock(device);
    while (unused) {
        resource *thing = unused;
        unused = thing->next_retired;
        thing->destroy(device, thing);
    }
    device_lock(device);
}

void resources_tidy(work_queue *queue) {
    if (queue->device->retired && queue_is_idle(queue)) resources_collect(queue);
}

static void retire_entry(cache_entry *entry, void *device) {
    resource_retire(device, (resource *)entry);
}

static void pool_return(work_queue *queue, cache *pool, resource *thing) {
    thing->busy_until = queue->submitted;
    cache_insert(pool, &thing->entry);
}

void pools_create(device_state *device) {
    uint64_t share = (device->info.memory_bytes ? device->info.memory_bytes : ASSUMED_MEMORY_BYTES) / POOLED_SHARE;
    device->stream_pool = (cache){.stats.capacity = POOLED_LANES, .evict = retire_entry, .owner = device};
    device->event_pool = device->buffer_pool = device->stream_pool;
    device->buffer_pool.stats.capacity = POOLED_BLOCKS;
    device->buffer_pool.stats.byte_capacity = share < POOLED_BYTES ? share : POOLED_BYTES;
}

void pools_empty(work_queue *queue) {
    block_release(queue, queue->staging);
    queue->staging = NULL;
    cache_clear(&queue->device->buffer_pool);
    cache_clear(&queue->device->stream_pool);
    cache_clear(&queue->device->event_pool);
    if (queue->device->driver->trim) queue->device->driver->trim(queue->device->driver_handle);
}

// Blocks

// Four classes to each doubling, so that at most a fifth of a block is waste, and never more than LARGEST_STEP.
static uint64_t capacity_for(uint64_t size, uint64_t limit) {
    if (size <= SMALLEST_BLOCK) return SMALLEST_BLOCK;
    uint64_t step = UINT64_C(1) << (61 - __builtin_clzll(size));
    uint64_t capacity = ir_round_up(size, step < LARGEST_STEP ? step : LARGEST_STEP);
    return capacity < limit ? capacity : limit;
}

static void destroy_block(device_state *device, resource *self) {
    block *memory = (block *)self;
    device->driver->release(device->driver_handle, (memory_kind)memory->class.kind, memory->memory);
    host_free(memory);
}

static plait_status reclaim(work_queue *queue, uint64_t deadline) {
    plait_status status = queue->device->retired ? queue_drain(queue, deadline) : PLAIT_OK;
    if (status == PLAIT_OK) resources_collect(queue);
    return status;
}

static plait_status allocate(work_queue *queue, block *fresh, uint64_t deadline) {
    device_state *device = queue->device;
    memory_kind kind = (memory_kind)fresh->class.kind;
    plait_status status = PLAIT_OK;
    if (device->retired_bytes > device->buffer_pool.stats.byte_capacity) status = reclaim(queue, deadline);
    if (status == PLAIT_OK)
        status = device->driver->allocate(device->driver_handle, kind, fresh->class.capacity, &fresh->memory);
    if (status == PLAIT_ERROR_DEVICE_MEMORY) {
        pools_empty(queue);
        status = reclaim(queue, deadline);
        if (status == PLAIT_OK)
            status = device->driver->allocate(device->driver_handle, kind, fresh->class.capacity, &fresh->memory);
    }
    return queue_note_status(queue, status);
}

static plait_status block_create(work_queue *queue, struct block_class class, uint64_t deadline, block **out_block) {
    block *fresh = host_allocate(sizeof *fresh);
    if (!fresh) return error_host_memory(sizeof *fresh);
    fresh->class = class;
    fresh->base.entry = (cache_entry){.key = cache_key_of(&fresh->class, sizeof class), .bytes = class.capacity};
    fresh->base.destroy = destroy_block;
    fresh->is_zero = queue->device->host != NULL;
    plait_status status = allocate(queue, fresh, deadline);
    if (status == PLAIT_OK) *out_block = fresh;
    if (status != PLAIT_OK) host_free(fresh);
    return status;
}

static bool is_unused(const cache_entry *entry, void *device) {
    return ((const resource *)entry)->busy_until <= ((device_state *)device)->queue.completed;
}

plait_status block_take(work_queue *queue, block_use use, uint64_t size, uint64_t deadline, block **out_block) {
    device_state *device = queue->device;
    uint64_t limit = device->info.limits.max_buffer_bytes;
    *out_block = NULL;
    if (size > limit)
        return error_set(PLAIT_ERROR_LIMIT,
                         "a buffer of %" PRIu64 " bytes is past max_buffer_bytes, which is %" PRIu64
                         " on device '%s'. Fix: split the data, and work on one part at a time.",
                         size, limit, device->info.name);
    struct block_class class = {use == BLOCK_MAPPED ? MEMORY_MAPPED : MEMORY_DEVICE, capacity_for(size, limit)};
    if (use != BLOCK_IN_ORDER && queue->completed < queue->submitted) queue_is_idle(queue);
    *out_block = (block *)cache_take(&device->buffer_pool, cache_key_of(&class, sizeof class),
                                     use == BLOCK_IN_ORDER ? NULL : is_unused);
    plait_status status = *out_block ? PLAIT_OK : block_create(queue, class, deadline, out_block);
    if (!*out_block) return status;
    (*out_block)->size = size;
    (*out_block)->references = 1;
    return PLAIT_OK;
}

void block_release(work_queue *queue, block *memory) {
    if (!memory || --memory->references) return;
    memory->is_zero = false;
    pool_return(queue, &queue->device->buffer_pool, &memory->base);
}

// Lanes

static void destroy_stream(device_state *device, resource *self) {
    device->driver->stream_destroy(device->driver_handle, ((lane_part *)self)->handle);
    host_free(self);
}

static void destroy_event(device_state *device, resource *self) {
    device->driver->event_destroy(device->driver_handle, ((lane_part *)self)->handle);
    host_free(self);
}

static plait_status take_part(device_state *device, cache *pool, plait_status (*create)(backend_device *, void **),
                              void (*destroy)(device_state *, resource *), lane_part **out_part) {
    static const cache_key any = {.bytes = ""};
    *out_part = (lane_part *)cache_take(pool, any, is_unused);
    if (*out_part) return PLAIT_OK;
    lane_part *part = host_allocate(sizeof *part);
    if (!part) return error_host_memory(sizeof *part);
    part->base = (resource){.entry.key = any, .destroy = destroy};
    plait_status status = create(device->driver_handle, &part->handle);
    if (status == PLAIT_OK) *out_part = part;
    if (status != PLAIT_OK) host_free(part);
    return status;
}

plait_status lane_take(work_queue *queue, lane *out_lane) {
    device_state *device = queue->device;
    *out_lane = (lane){0};
    plait_status status =
        take_part(device, &device->stream_pool, device->driver->stream_create, destroy_stream, &out_lane->stream);
    if (status == PLAIT_OK)
        status = take_part(device, &device->event_pool, device->driver->event_create, destroy_event, &out_lane->event);
    return status;
}

void lane_release(work_queue *queue, lane *side) {
    if (side->stream) pool_return(queue, &queue->device->stream_pool, &side->stream->base);
    if (side->event) pool_return(queue, &queue->device->event_pool, &side->event->base);
}

plait_status lane_submit(const device_state *device, const lane *side, const command *work) {
    return device->driver->submit(device->driver_handle, side->stream->handle, work);
}

plait_status lane_wait(const device_state *device, const lane *side, uint64_t deadline) {
    bool timed = deadline != NO_DEADLINE;
    for (uint64_t start = timed ? clock_now() : 0;; pause_between_polls(start, deadline)) {
        plait_status status = device->driver->wait(device->driver_handle, side->stream->handle, NULL, !timed);
        if (status != PLAIT_ERROR_TIMEOUT || clock_now() >= deadline) return status;
    }
}
