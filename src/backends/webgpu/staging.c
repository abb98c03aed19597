// The buffers that bytes pass through between the host and the device.
//
// A chunk serves one batch at a time, in one direction, and is mapped again as that batch ends. So an idle one is
// ready to be written, and no transfer allocates once the pool is warm.
#include <stdatomic.h>
#include <sys/param.h>

#include "backends/webgpu/device.h"
#include "base/memory.h"

enum { UP, DOWN };
enum {
    SMALL_CHUNK = 64 << 10,
    LARGE_CHUNK = 1 << 20,
    DELIVERIES_PER_CHUNK = 128,
    IDLE_CHUNKS = 256,
    IDLE_BYTES = 64 << 20,
    ALIGNMENT = 16,
};
enum { MAP_PENDING, MAP_DONE, MAP_FAILED };

typedef struct delivery {
    deliverer *deliver;
    void *to;
    uint32_t offset, size;
} delivery;

typedef struct chunk {
    cache_entry entry;
    struct chunk_class {
        uint32_t direction, size;
    } class;
    wgpu_Buffer handle;
    char *bytes; // while it is mapped
    uint32_t used;
    uint64_t serial;
    _Atomic int mapping;
    struct chunk *next_busy;
    uint32_t delivery_count;
    delivery deliveries[];
} chunk;

static void destroy_chunk(cache_entry *entry, __attribute__((unused)) void *owner) {
    wgpu.BufferRelease(((chunk *)entry)->handle);
    host_free(entry);
}

void staging_create(webgpu_device *device) {
    device->idle_chunks =
        (cache){.stats = {.capacity = IDLE_CHUNKS, .byte_capacity = IDLE_BYTES}, .evict = destroy_chunk};
}

static plait_status create_chunk(webgpu_device *device, struct chunk_class class, chunk **out_chunk) {
    static const uint64_t usages[] = {[UP] = wgpu_BufferUsage_MapWrite | wgpu_BufferUsage_CopySrc,
                                      [DOWN] = wgpu_BufferUsage_MapRead | wgpu_BufferUsage_CopyDst};
    size_t size = sizeof(chunk) + (class.direction == DOWN ? DELIVERIES_PER_CHUNK * sizeof(delivery) : 0);
    chunk *made = host_allocate(size);
    if (!made) return error_host_memory(size);
    plait_status status = buffer_create_handle(device, usages[class.direction], class.size, &made->handle);
    if (status != PLAIT_OK) {
        host_free(made);
        return status;
    }
    made->class = class;
    made->entry = (cache_entry){.key = cache_key_of(&made->class, sizeof class), .bytes = class.size};
    if (class.direction == UP) made->bytes = wgpu.BufferGetMappedRange(made->handle, 0, class.size);
    *out_chunk = made;
    return PLAIT_OK;
}

static plait_status start_chunk(webgpu_device *device, uint32_t direction, uint64_t wanted) {
    struct chunk_class class = {direction, wanted > SMALL_CHUNK ? LARGE_CHUNK : SMALL_CHUNK};
    cache_key key = cache_key_of(&class, sizeof class);
    if (device->first_busy && !cache_peek(&device->idle_chunks, key)) batch_poll(device);
    chunk *fresh = (chunk *)cache_take(&device->idle_chunks, key, NULL, NULL);
    plait_status status = fresh ? PLAIT_OK : create_chunk(device, class, &fresh);
    if (!fresh) return status;
    batch_encoder(device);
    fresh->serial = open_serial(device);
    fresh->used = fresh->delivery_count = 0;
    fresh->mapping = MAP_PENDING;
    fresh->next_busy = NULL;
    *(device->first_busy ? &device->last_busy->next_busy : &device->first_busy) = fresh;
    device->last_busy = device->filling[direction] = fresh;
    if (!device->first_unsent) device->first_unsent = fresh;
    return PLAIT_OK;
}

// What fits a small chunk is never split, and what does not goes in large ones.
static plait_status take(webgpu_device *device, uint32_t direction, uint64_t size, staged *out_room) {
    const chunk *current = device->filling[direction];
    if (!current || current->class.size - current->used < MIN(size, SMALL_CHUNK) ||
        (size > SMALL_CHUNK && current->class.size == SMALL_CHUNK) || current->delivery_count == DELIVERIES_PER_CHUNK) {
        plait_status status = start_chunk(device, direction, size);
        if (status != PLAIT_OK) return status;
    }
    chunk *filling = device->filling[direction];
    *out_room = (staged){.buffer = filling->handle,
                         .offset = filling->used,
                         .size = MIN(size, filling->class.size - filling->used),
                         .bytes = direction == UP ? filling->bytes + filling->used : NULL};
    filling->used += ir_round_up(out_room->size, ALIGNMENT);
    device->open.staged_bytes += out_room->size;
    return PLAIT_OK;
}

plait_status staging_take_upload(webgpu_device *device, uint64_t size, staged *out_room) {
    return take(device, UP, size, out_room);
}

plait_status staging_take_download(webgpu_device *device, uint64_t size, staged *out_room) {
    return take(device, DOWN, size, out_room);
}

void staging_deliver(webgpu_device *device, uint64_t offset, uint64_t size, deliverer *deliver, void *to) {
    chunk *filling = device->filling[DOWN];
    filling->deliveries[filling->delivery_count++] = (delivery){deliver, to, (uint32_t)offset, (uint32_t)size};
}

uint64_t staging_last_delivery(const webgpu_device *device, const void *host, uint64_t size) {
    uint64_t serial = 0;
    for (const chunk *busy = device->first_busy; busy; busy = busy->next_busy)
        for (const delivery *due = busy->deliveries; due < busy->deliveries + busy->delivery_count; due++)
            if ((uintptr_t)due->to < (uintptr_t)host + size && (uintptr_t)host < (uintptr_t)due->to + due->size)
                serial = busy->serial;
    return serial;
}

void staging_cancel(webgpu_device *device, const void *to) {
    for (chunk *busy = device->first_busy; busy; busy = busy->next_busy)
        for (delivery *due = busy->deliveries; due < busy->deliveries + busy->delivery_count; due++)
            if (due->to == to) due->size = 0;
}

void staging_close(webgpu_device *device) {
    for (const chunk *unsent = device->first_unsent; unsent; unsent = unsent->next_busy)
        if (unsent->class.direction == UP) wgpu.BufferUnmap(unsent->handle);
    device->filling[UP] = device->filling[DOWN] = NULL;
}

static void note_mapped(uint32_t status, __attribute__((unused)) wgpu_StringView message, void *busy,
                        __attribute__((unused)) void *unused) {
    ((chunk *)busy)->mapping = status == wgpu_MapAsyncStatus_Success ? MAP_DONE : MAP_FAILED;
}

static size_t mapped_size(const chunk *busy) {
    return busy->class.direction == UP ? busy->class.size : busy->used;
}

void staging_follow(webgpu_device *device, bool failed) {
    for (chunk *sent = device->first_unsent; sent; sent = sent->next_busy) {
        if (failed) sent->delivery_count = 0;
        wgpu_BufferMapCallbackInfo then = {
            .mode = wgpu_CallbackMode_AllowSpontaneous, .callback = note_mapped, .userdata1 = sent};
        uint64_t mode = sent->class.direction == UP ? wgpu_MapMode_Write : wgpu_MapMode_Read;
        wgpu.BufferMapAsync(sent->handle, mode, 0, mapped_size(sent), then);
    }
    device->first_unsent = NULL;
}

// Asking for the range of a buffer that is not mapped would abort, and a mapping fails only with its device.
uint64_t staging_collect(webgpu_device *device, uint64_t executed) {
    for (chunk *ended; (ended = device->first_busy) && ended->serial <= executed;) {
        int mapping = ended->mapping;
        if (mapping == MAP_FAILED) device->errors.is_lost = true;
        if (mapping != MAP_DONE) return ended->serial - 1;
        device->first_busy = ended->next_busy;
        ended->bytes = wgpu.BufferGetMappedRange(ended->handle, 0, mapped_size(ended));
        for (const delivery *due = ended->deliveries; due < ended->deliveries + ended->delivery_count; due++)
            if (due->size) due->deliver(due->to, ended->bytes + due->offset, due->size);
        if (ended->class.direction == DOWN) wgpu.BufferUnmap(ended->handle);
        cache_insert(&device->idle_chunks, &ended->entry);
    }
    return executed;
}
