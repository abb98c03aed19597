// A queue: one stream of a device's, how far its work has come, and the failure that it has yet to report.
//
// Progress is a sequence number (seqno). Each command raises `submitted`, and whatever a wait or a poll learns raises
// `completed` after it. So a buffer, a fence or a hook need only note the number after which it is due, and a launch
// costs no event. A failure has a number too, and reaches the fences after it and the queues that follow that work.
#ifndef PLAIT_RUNTIME_QUEUE_QUEUE_H
#define PLAIT_RUNTIME_QUEUE_QUEUE_H

#include "runtime/device/device.h"
#include "runtime/queue/host_queue.h"
#include "runtime/queue/wait_limit.h"

enum {
    // A command raises `submitted` by 1, and by more for the bytes that it holds while it is queued, so that
    // back-pressure bounds memory too.
    ARGUMENT_BYTES_PER_SEQNO = 256,
    STAGED_BYTES_PER_SEQNO = 64 << 10,
    MAX_RECENT_KERNELS = 8,
    MAX_QUEUES = 8, // of a device
};

// How messages name a kernel: "blur.wgsl (main)".
typedef struct kernel_label {
    uint64_t hash;
    char text[LABEL_CAPACITY];
} kernel_label;

// Memory that a higher folder keeps with a queue until the device is trimmed.
typedef struct kept_allocation {
    hook on_trim;
    struct allocation *memory; // or NULL
} kept_allocation;

struct work_queue {
    device_state *device;
    uint32_t index;                      // among the device's queues
    backend_stream *stream, *own_stream; // they differ while the queue runs on a stream of the caller's
    uint64_t submitted, completed;
    backend_event *marker;         // signalled now and then, so that `completed` can follow a stream that is never idle
    uint64_t marked;               // the sequence number of its last signal
    bool exposed;                  // the caller has the stream, so it may hold work that `submitted` does not count
    bool is_closed;                // nobody can wait on it any more, so the first queue gets its failures
    uint64_t followed[MAX_QUEUES]; // for each other queue, the sequence number that this one's next work comes after

    hook_list on_completion; // run as `completed` reaches their numbers; see also queue_abandon_completions()
    hook_list on_leave;      // run as a public call on this queue ends, before the device's
    hook_list on_trim;       // run before the device's pools are emptied. No hook of these three lists may unlock

    kept_allocation staging, index_log; // see memory/transfer.h and debug/index_log.h
    uint64_t staging_used;

    plait_status failure;       // pending; it stays if the device is lost or shut
    plait_status last_reported; // its message is still `failure_text`, unless another is pending
    uint64_t reports;           // how many failures have been reported
    struct fence *fences;       // those that a failure must reach
    uint64_t recent_count;      // kernels launched since the stream was last seen idle and well
    kernel_label recent_kernels[MAX_RECENT_KERNELS];
    char failure_text[ERROR_CAPACITY];

    // A failure from a thread that does not hold the lock. That thread may write the text while this is PLAIT_OK.
    _Atomic plait_status posted;
    char posted_text[ERROR_CAPACITY];
};

// Makes the device's next queue. It lasts as long as the device, whoever opens and closes it.
plait_status queue_create(device_state *device);
void queue_destroy(work_queue *queue);

// For a queue other than the first, when its last reference is dropped. Its work still completes.
void queue_close(work_queue *queue);

// Submitting and ordering

// The caller has made room for it (wait.h).
plait_status queue_submit(work_queue *queue, const command *work);

// Moves the queue to the caller's stream, or with NULL to its own. Its next work still follows its earlier work.
plait_status queue_switch_stream(work_queue *queue, void *native);

// Orders the queue's next work after all that `other` has now.
plait_status queue_follow(work_queue *queue, work_queue *other);

// Notes that the caller has ordered it after the other's work up to that number.
static inline void queue_note_followed(work_queue *queue, const work_queue *other, uint64_t seqno) {
    if (seqno > queue->followed[other->index]) queue->followed[other->index] = seqno;
}

static inline traced_queue queue_as_traced(work_queue *queue) {
    return (traced_queue){queue->index, &queue->submitted, &queue->completed};
}

// Progress

// Notes that the work up to that number has ended, and runs its completion hooks.
void queue_advance(work_queue *queue, uint64_t seqno);

// For a lost or shut device: runs the completion hooks now. Each can tell, since `completed` is below its number.
static inline void queue_abandon_completions(work_queue *queue) {
    hooks_run(&queue->on_completion, queue, UINT64_MAX);
}

// Asks the back end whether the work before the event, or with none all of it, has ended, well or not. If so the queue
// advances to that number. Unlocks if it is `blocking`.
bool queue_observe(work_queue *queue, backend_event *event, uint64_t seqno, bool blocking);

// Signals the marker after the work so far.
plait_status queue_mark(work_queue *queue);

static inline bool queue_marker_is_ahead(const work_queue *queue) {
    return queue->marked > queue->completed;
}

// These never block, and ask the back end only where the numbers cannot tell.
bool queue_is_idle(work_queue *queue);
bool device_is_idle(device_state *device);

// Polls, and sets the marker so that a later call learns more, however busy the stream stays.
void queue_track_progress(work_queue *queue);

// These wait for the work queued so far, and keep its failure for queue_report(). They give PLAIT_OK or, with no
// message, PLAIT_ERROR_TIMEOUT. May unlock.
plait_status queue_drain(work_queue *queue, uint64_t deadline);
plait_status queue_drain_within(work_queue *queue, wait_limit *limit);
plait_status device_drain(device_state *device, uint64_t deadline);

// The same, but only as far as an event whose signal has that number.
plait_status queue_reach(work_queue *queue, backend_event *event, uint64_t seqno, uint64_t deadline);

// Backs off between two polls: not at all soon after `start`, and then with longer and longer sleeps.
void pause_between_polls(uint64_t start, uint64_t deadline);

// Failures

// Notes a launch, so that a failure of the stream can name its kernel.
void queue_note_kernel(work_queue *queue, const kernel_label *label);

// For a status that the back end gave outside a wait: a lost device becomes the queue's failure. Returns the status.
plait_status queue_note_status(work_queue *queue, plait_status status);

// Keeps an error for the next wait, as the failure of work that came after that number.
void queue_fail(work_queue *queue, plait_status status, const char *message, uint64_t seqno);

static inline bool queue_has_failed_for_good(const work_queue *queue) {
    return queue->failure == PLAIT_ERROR_DEVICE_LOST || queue->device->is_shut;
}

// Returns the pending failure as the thread's error, and clears it.
plait_status queue_report(work_queue *queue);

// The same, or else a failure that another thread's call has reported since `reports` was read from the queue.
plait_status queue_report_since(work_queue *queue, uint64_t reports);

// Follows each of a back end's waits on the stream that succeeds.
static inline plait_status stream_take_failure(const device_state *device, backend_stream *stream) {
    return device->queue_ops->take_failure ? device->queue_ops->take_failure(device->queue_device, stream) : PLAIT_OK;
}

#endif
