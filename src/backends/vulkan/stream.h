// A stream: commands that run in order. They are gathered in a command buffer, the open *batch*, until something
// *flushes* it, which is one vkQueueSubmit(). Batches are numbered from 1, and each signals its number on the stream's
// timeline semaphore. So a point in a stream is a number, and an event costs the device nothing.
//
// A stream runs on one compute queue, which it may share, and sends long transfers to a transfer queue where the device
// has one. A batch waits only for batches that were flushed before it, so no queue can block itself.
#ifndef PLAIT_BACKENDS_VULKAN_STREAM_H
#define PLAIT_BACKENDS_VULKAN_STREAM_H

#include "backends/vulkan/encoder.h"

enum {
    MAX_BATCHES = 1024, // in flight. The runtime lets a queue get fewer commands ahead, so a launch never waits for one
    MAX_AWAITED = 8,
    MAX_BATCH_TIMERS = 32,
    STAGING_CHUNKS = 2,
};

typedef struct vulkan_stream vulkan_stream;

typedef struct stream_point {
    vulkan_stream *stream; // NULL for a point that has always been passed
    uint64_t batch;
} stream_point;

// A command buffer that was recorded once, and that any number of batches may be running.
typedef struct kept_commands {
    vk_CommandBuffer handle;
    device_memory arguments;
    uint32_t last_stages;
    _Atomic uint32_t references;
} kept_commands;

// Where a timestamp is written, and the mapped word to which the end of its batch copies it.
typedef struct timer_slot {
    vk_QueryPool pool;
    uint32_t query;
    uint64_t address;
} timer_slot;

typedef struct open_batch {
    vulkan_encoder encoder; // its `commands` are NULL until there is one, and its `stages` last from batch to batch
    uint32_t command_count;
    bool is_unfinished; // more work follows at once, and belongs in the same submission
    bool was_polled;    // since its last command
    timer_slot timers[MAX_BATCH_TIMERS];
    uint32_t timer_count;
    stream_point awaited[MAX_AWAITED + 1]; // with room for the stream's own last batch, on another queue
    uint32_t awaited_count;
} open_batch;

// What a flushed batch holds until it has run.
typedef struct flushed_batch {
    vk_CommandBuffer commands; // or NULL
    kept_commands *kept;       // likewise
    uint64_t arguments_end;
    int family;
} flushed_batch;

typedef struct command_pool {
    vk_CommandPool handle; // made when it is first needed
    vk_CommandBuffer spare[MAX_BATCHES];
    uint32_t spare_count;
} command_pool;

// Most of a stream's memory, which it has only while it is in use.
typedef struct batch_store {
    flushed_batch batches[MAX_BATCHES];
    command_pool pools[FAMILY_COUNT];
} batch_store;

struct vulkan_stream {
    vulkan_device *device;
    vulkan_stream *next;
    vk_Semaphore timeline;
    bool is_in_use; // under the device's lock. Events may outlive a stream, so one that is destroyed is kept for reuse
    _Atomic bool is_exposed;             // a wait for it covers the work that the caller has submitted to its queue
    _Atomic uint64_t flushed, completed; // the second is as far as anyone has seen
    _Atomic uint64_t lingering;          // the open batch's number, if the flush thread should see to it; else 0
    uint64_t seen_lingering;             // by that thread, at its last tick

    pthread_mutex_t lock; // of all that follows
    hardware_queue *home;
    hardware_queue *queue; // of the open batch, or else of the last one
    hardware_queue *last_queue;
    open_batch open;
    vk_Result failure; // for which a batch was dropped; the next wait reports it
    uint64_t retired;
    batch_store *store;
    device_memory argument_ring;
    uint64_t arguments_begin, arguments_end; // bytes of it that were ever retired, and taken

    // These are transfer.c's, and belong to the one thread that is submitting.
    device_memory staging[STAGING_CHUNKS];
    uint64_t staging_busy_until[STAGING_CHUNKS];
};

plait_status vulkan_stream_create(vulkan_device *device, vulkan_stream **out_stream);
void vulkan_stream_release(vulkan_stream *stream);
void vulkan_streams_trim(backend_device *opened);
void vulkan_streams_destroy(vulkan_device *device);

// With the stream's lock

// Makes sure that a batch is open on that queue, and that its next commands, in those stages, follow all before them.
// With no stages it adds no barrier. On a queue that is exposed, even such a batch follows the caller's work.
plait_status vulkan_batch_begin_command(vulkan_stream *stream, hardware_queue *queue, uint32_t stages);

// Gives the offset of that many bytes in `argument_ring`. It may flush, so it comes before the command begins.
plait_status vulkan_batch_take_arguments(vulkan_stream *stream, uint32_t size, uint64_t *out_offset);

void vulkan_batch_await(vulkan_stream *stream, stream_point point);

// Submits the open batch, if it has commands or waits, and then `kept`, if that is given. A failure is kept for the
// next wait.
void vulkan_batch_flush(vulkan_stream *stream, kept_commands *kept);

// The number that is signalled once all the work so far has run.
static inline uint64_t vulkan_batch_last(const vulkan_stream *stream) {
    return stream->flushed + (stream->open.encoder.commands || stream->open.awaited_count);
}

// Whether all its work is known to have ended, without asking the driver.
bool vulkan_stream_is_idle(vulkan_stream *stream);

// Without it

// Waits until the point is passed, or gives PLAIT_ERROR_TIMEOUT, with no message, at the deadline. With a deadline of 0
// it only polls. It flushes the point's batch if need be, and reports the stream's failure.
plait_status vulkan_point_wait(stream_point point, uint64_t deadline);

// Its two halves: the wait, and the report of a batch that was dropped since the last report.
plait_status vulkan_point_reach(stream_point point, uint64_t deadline);
plait_status vulkan_stream_take_failure(vulkan_stream *stream);

// Only waits. Even a lost device is left for a later call to report.
void vulkan_point_sleep(stream_point point, uint64_t deadline);

// Flushes the point's batch if it is still open, so that another stream may await it.
stream_point vulkan_point_flush(stream_point point);

// Waits for all the work so far.
plait_status vulkan_stream_finish(vulkan_stream *stream);

void vulkan_kept_commands_release(vulkan_device *device, kept_commands *kept);

#endif
