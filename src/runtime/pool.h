// What the runtime takes from a driver: pooling it, and giving it back once no queued work uses it.
#ifndef PLAIT_RUNTIME_POOL_H
#define PLAIT_RUNTIME_POOL_H

#include "runtime/device.h"

// The first member of each such thing.
typedef struct resource {
    cache_entry entry;
    uint64_t busy_until; // the queue's serial when it was last let go of
    struct resource *next_retired;
    void (*destroy)(device_state *device, struct resource *self); // called without the lock
} resource;

void resource_retire(device_state *device, resource *thing);

// Destroys the retired resources that are free. A GPU's driver may first wait for all its work. May unlock.
void resources_collect(work_queue *queue);

// The same, but only where that needs no wait. May unlock.
void resources_tidy(work_queue *queue);

// A piece of the device's memory: a caller's buffer, or the runtime's own.
typedef struct block {
    resource base;
    device_memory memory;
    uint64_t size;           // as asked for
    uint64_t dispatch_stamp; // of the last dispatch that bound it
    uint32_t references;
    bool is_zero; // when it was taken
    struct block_class {
        uint64_t kind, capacity;
    } class;
} block;

typedef enum block_use {
    BLOCK_IN_ORDER, // device memory for work in the queue, which may be one that earlier work still uses
    BLOCK_IDLE,     // device memory that no work uses
    BLOCK_MAPPED,   // mapped memory that no work uses
} block_use;

// A block with one reference. May unlock, and may give PLAIT_ERROR_TIMEOUT, with no message, where memory is short.
plait_status block_take(work_queue *queue, block_use use, uint64_t size, uint64_t deadline, block **out_block);

// Drops a reference. The last one pools the block. NULL does nothing.
void block_release(work_queue *queue, block *memory);

static inline uint64_t block_address(const block *memory, uint64_t offset) {
    return memory->memory.address + offset;
}

// A pooled stream or event.
typedef struct lane_part {
    resource base;
    void *handle;
} lane_part;

// A stream beside the queue's, on which one call can block without the lock, and an event to order the two by.
typedef struct lane {
    lane_part *stream, *event;
} lane;

// lane_release() follows, after a failure too.
plait_status lane_take(work_queue *queue, lane *out_lane);
void lane_release(work_queue *queue, lane *side);

// These two need no lock. A time-out has no message.
plait_status lane_submit(const device_state *device, const lane *side, const command *work);
plait_status lane_wait(const device_state *device, const lane *side, uint64_t deadline);

void pools_create(device_state *device);

// Retires all that is pooled.
void pools_empty(work_queue *queue);

#endif
