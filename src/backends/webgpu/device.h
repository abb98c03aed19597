// The state of an open webgpu device, and the calls that the back end's files make of each other.
//
// WebGPU has one queue, so every stream's commands go, in the order in which they come, into one command encoder: the
// open submission. It is flushed to the queue at a wait, when it is full, or by a thread if nothing else does.
// Submissions have serial numbers from 1, and a stream or an event is little more than the serial of the last one that
// concerns it.
//
// Unless its comment says otherwise, each function here is called with the device's lock held. One that "may flush"
// ends the open submission, and one that "may unlock" lets other threads in for a while.
#ifndef PLAIT_BACKENDS_WEBGPU_DEVICE_H
#define PLAIT_BACKENDS_WEBGPU_DEVICE_H

#include <pthread.h>

#include "backends/backend.h"
#include "backends/webgpu/adapters.h"
#include "backends/webgpu/errors.h"
#include "base/cache.h"
#include "compiler/emit/wgsl/wgsl.h"
#include "os/ticker.h"

enum {
    WORD = sizeof(uint32_t),
    SMALLEST_BUFFER = 4 * WORD, // the widest access; every buffer holds a whole number of them
    MAX_PUSHED_BYTES = 128,
    RING_BYTES = 256 << 10,
    TIMERS_PER_SUBMISSION = 64,
};

// WebGPU has no device addresses, so ours hold a buffer's index in the device's table in the high 32 bits, and an
// offset in the low. The first indices are those of our own buffers.
enum {
    BUFFER_EMPTY_READ_ONLY, // stands in for an empty binding, since WebGPU has none; address 0 is here
    BUFFER_EMPTY_WRITABLE,
    BUFFER_FAULT,      // where a kernel notes that the driver ended a loop early
    BUFFER_TIMESTAMPS, // on their way from the query set to the host
    BUFFER_RING,       // a ring of uniforms, for the open submission's arguments that do not fit in push constants
    OWN_BUFFER_COUNT,
};

static inline uint32_t buffer_index(uint64_t address) {
    return (uint32_t)(address >> 32);
}

static inline uint32_t buffer_offset(uint64_t address) {
    return (uint32_t)address;
}

static inline uint64_t buffer_address(uint32_t index) {
    return (uint64_t)index << 32;
}

typedef struct device_buffer {
    wgpu_Buffer handle;
    uint64_t size;
    struct group_link *groups; // the cached bind groups that name it
    uint32_t next_free;        // while it has no handle: another such index, or 0
} device_buffer;

// A compiled shader with its layout.
typedef struct pipeline {
    wgpu_ComputePipeline handle;
    wgpu_BindGroupLayout layout;
    wgsl_interface interface;
    struct group_link *groups; // the cached bind groups that were made for it
    plait_kernel_stats *stats; // of the caller's kernel; NULL for one of our own
} pipeline;

typedef struct webgpu_stream {
    uint64_t serial;
    plait_status failure; // of a submission that could not be flushed
    bool loop_was_truncated;
    struct webgpu_stream *next;
} webgpu_stream;

// A range of a staging buffer, which the open submission copies to or from.
typedef struct staging_range {
    wgpu_Buffer buffer;
    uint64_t offset, size;
    void *bytes; // of an upload
} staging_range;

typedef struct submission {
    wgpu_CommandEncoder encoder; // NULL until it has a command
    uint32_t command_count;
    uint64_t staged_bytes;
    bool is_unfinished; // its last command said that more follows, so it is not flushed early
    bool was_polled;    // by a wait that does not block, since its last command

    wgpu_ComputePassEncoder pass; // NULL between passes; the next three are what is set in it
    const pipeline *pipeline;
    wgpu_BindGroup group;
    uint32_t pushed[MAX_PUSHED_BYTES / WORD];

    uint32_t ring_used;
    uint32_t timer_count;
    staging_range timers[TIMERS_PER_SUBMISSION];
} submission;

typedef struct webgpu_device {
    const webgpu_adapter *adapter;
    wgpu_Device handle;
    wgpu_Queue queue;
    error_state errors;
    wgsl_options dialect;     // for all its kernels, so with no placements
    uint64_t lacked_features; // of those that its adapter lists
    uint32_t subgroup_size;

    pthread_mutex_t lock; // for all below that is not atomic
    device_buffer *buffers;
    uint32_t buffer_count, buffer_capacity, first_free;
    cache bind_groups, own_bind_groups;
    uint64_t group_links;
    pipeline bytes_pipeline; // compiled when it is first needed
    wgpu_QuerySet timestamps;

    submission open;
    _Atomic uint64_t flushed;  // the count of submissions; the open one's serial is the next
    _Atomic uint64_t executed; // the last serial for which wgpu-native has called back
    uint64_t flushed_at_open;  // submissions of our own, which the statistics leave out
    uint64_t completed;        // executed, and with its downloads copied out
    webgpu_stream *streams;
    bool is_queue_shared;              // the caller has the native queue, and may put work between ours
    _Atomic bool awaits_idle_callback; // for the callback that says that the native queue is empty
    char failure_text[ERROR_CAPACITY];
    unsigned char ring[RING_BYTES];

    cache idle_chunks;
    struct chunk *filling[2];             // for uploads and for downloads
    struct chunk *first_busy, *last_busy; // in the order in which they were taken
    struct chunk *first_unflushed;        // of those, the first that is in the open submission

    ticker flusher;
    _Atomic uint64_t lingering; // the open submission's serial, if it has commands; else 0
    uint64_t seen_lingering;    // by the flush thread, at its last tick
} webgpu_device;

static inline uint64_t open_serial(const webgpu_device *device) {
    return device->flushed + 1;
}

// The last submission that holds any of the commands so far.
static inline uint64_t last_serial(const webgpu_device *device) {
    return device->flushed + (device->open.encoder != NULL);
}

static inline wgpu_Buffer buffer_at(const webgpu_device *device, uint64_t address) {
    return device->buffers[buffer_index(address)].handle;
}

// buffers.c

// These two need no lock.
plait_status buffer_create_handle(webgpu_device *device, uint64_t usage, uint64_t size, wgpu_Buffer *out_handle);
plait_status buffers_create_own(webgpu_device *device);
// These two take it.
plait_status buffer_create(webgpu_device *device, uint64_t usage, uint64_t size, uint64_t *out_address);
void buffer_destroy(webgpu_device *device, uint64_t address);

// bind_groups.c

void bind_groups_init(webgpu_device *device);
// Finds or makes the bind group that gives the pipeline these buffers, by their indices.
plait_status bind_group_find(webgpu_device *device, pipeline *user, const uint32_t *indices, wgpu_BindGroup *out_group);
// Drops the bind groups on a buffer's or a pipeline's list.
void bind_groups_evict(webgpu_device *device, struct group_link *list);

// pipeline.c

// Whether wgpu-native finds the WGSL valid on this device. These two need no lock.
bool pipeline_accepts(webgpu_device *device, const char *source);
// Compiles `source` for the interface that is already in `made`.
plait_status pipeline_create(webgpu_device *device, const char *source, pipeline *made);
// The same for a kernel of our own, which has that many written buffers and a uniform of that many words.
plait_status pipeline_create_own(webgpu_device *device, const char *source, uint32_t buffer_count, uint32_t word_count,
                                 pipeline *out_made);
void pipeline_destroy(webgpu_device *device, pipeline *unused);
// One dispatch, within the device's limits. May flush.
plait_status pipeline_dispatch(webgpu_device *device, pipeline *chosen, const uint32_t *indices, const uint32_t *words,
                               const uint32_t workgroups[3]);

// program.c

// These three take the lock.
plait_status program_load(backend_device *opened, const executable *code, backend_program **out_program);
void program_unload(backend_device *opened, backend_program *loaded);
void program_get_stats(backend_device *opened, backend_program *loaded, plait_kernel_stats *out_stats);
// May flush, and may unlock.
plait_status program_launch(webgpu_device *device, webgpu_stream *stream, const command *work);

// submission.c

// Where the next command goes. Each opens the submission, and counts the command.
wgpu_CommandEncoder submission_encoder(webgpu_device *device);
wgpu_ComputePassEncoder submission_pass(webgpu_device *device);
// A failure goes to the streams that have work in the submission.
void submission_flush(webgpu_device *device);
// These two leave the submission open where flushing it would block.
void submission_try_flush(webgpu_device *device);
void submission_flush_if_full(webgpu_device *device);
// Takes note of the submissions that have ended. The second also tells whether the caller's own work has.
void submission_poll(webgpu_device *device);
bool native_queue_is_empty(webgpu_device *device);
// Until that submission has completed or the device is lost. May flush, and may unlock.
plait_status submission_await(webgpu_device *device, uint64_t serial);

// flush_thread.c: called without the lock. ticker_stop() of the device's `flusher` ends the thread.

plait_status flush_thread_start(webgpu_device *device);

// staging.c

// Is given a download's bytes once they have arrived.
typedef void readback_handler(void *to, const void *from, size_t size);

void staging_create(webgpu_device *device);
// Both give room for at most `size` bytes, a multiple of WORD. A download's bytes go nowhere unless
// staging_add_readback() comes next.
plait_status staging_take_upload(webgpu_device *device, uint64_t size, staging_range *out_range);
plait_status staging_take_download(webgpu_device *device, uint64_t size, staging_range *out_range);
void staging_add_readback(webgpu_device *device, uint64_t offset, uint64_t size, readback_handler *handle_bytes,
                          void *to);
// The last submission that has yet to read back into any of these bytes, or 0.
uint64_t staging_last_readback(const webgpu_device *device, const void *host, uint64_t size);
// Drops the readbacks into `to`.
void staging_cancel(webgpu_device *device, const void *to);
// Before and after the open submission is submitted. One that failed reads nothing back.
void staging_before_submit(webgpu_device *device);
void staging_after_submit(webgpu_device *device, bool failed);
// Runs the readbacks whose bytes have arrived. Gives the last serial that has none left.
uint64_t staging_collect(webgpu_device *device, uint64_t executed);

// transfer.c: these take any offset and size. They may flush, and the first two may unlock.

plait_status transfer_upload(webgpu_device *device, const command *work);
plait_status transfer_download(webgpu_device *device, const command *work, readback_handler *handle_bytes);
plait_status transfer_copy_bytes(webgpu_device *device, uint64_t to, uint64_t from, uint64_t size);
plait_status transfer_fill_bytes(webgpu_device *device, uint64_t to, uint8_t byte, uint64_t size);
readback_handler readback_copy;

// probe.c

// Learns the dialect, the lacked features and the subgroup size. Takes the lock.
plait_status probe_driver(webgpu_device *device);

// queue.c

extern const backend_queue webgpu_queue;

#endif
