// A queue: submitting commands, learning how far they have come, and keeping and spreading their failures.
#include "runtime/queue/queue.h"

#include <sched.h>
#include <stdio.h>

#include "os/deadline.h"
#include "runtime/queue/fence.h"

enum { SPIN_NS = 200000, LONGEST_SLEEP_NS = 1000000 };

plait_status queue_create(device_state *device) {
    work_queue *queue = &device->queues[device->queue_count];
    queue->device = device;
    queue->index = device->queue_count;
    plait_status status = device->queue_ops->stream_create(device->queue_device, &queue->own_stream);
    if (status != PLAIT_OK) return status;
    queue->stream = queue->own_stream;
    if (device->host) host_stream_number_by(queue->stream, &queue->submitted);
    status = device->queue_ops->event_create(device->queue_device, &queue->marker);
    if (status != PLAIT_OK) device->queue_ops->stream_destroy(device->queue_device, queue->stream);
    device->queue_count += status == PLAIT_OK;
    return status;
}

void queue_destroy(work_queue *queue) {
    device_state *device = queue->device;
    device->queue_ops->event_destroy(device->queue_device, queue->marker);
    device->queue_ops->stream_destroy(device->queue_device, queue->own_stream);
}

// Failures

void queue_note_kernel(work_queue *queue, const kernel_label *label) {
    for (uint64_t i = 0; i < queue->recent_count && i < MAX_RECENT_KERNELS; i++)
        if (queue->recent_kernels[i].hash == label->hash) return;
    queue->recent_kernels[queue->recent_count++ % MAX_RECENT_KERNELS] = *label;
}

// A GPU does not say which kernel failed, so the message lists those that could have.
static void name_recent_kernels(const work_queue *queue, plait_status status) {
    char names[MAX_RECENT_KERNELS * (LABEL_CAPACITY + 2)] = "";
    size_t size = 0;
    for (uint64_t i = 0; i < queue->recent_count && i < MAX_RECENT_KERNELS; i++)
        size +=
            (size_t)snprintf(names + size, sizeof names - size, "%s%s", i ? ", " : "", queue->recent_kernels[i].text);
    error_set(status, "work on device '%s' failed (kernels launched since the last good wait: %s%s): %s",
              queue->device->info.name, size ? names : "none by plait",
              queue->recent_count > MAX_RECENT_KERNELS ? " and earlier ones" : "", plait_last_error());
}

// A failure that is pending stays, unless the new one is graver.
static void set_pending(work_queue *queue, plait_status status, const char *message) {
    bool is_graver = status == PLAIT_ERROR_DEVICE_LOST && queue->failure != PLAIT_ERROR_DEVICE_LOST;
    if (queue->failure != PLAIT_OK && !is_graver) return;
    queue->failure = status;
    snprintf(queue->failure_text, sizeof queue->failure_text, "%s", message);
}

static void pass_to_first_queue(work_queue *closed) {
    if (closed->failure == PLAIT_OK || queue_has_failed_for_good(closed)) return;
    set_pending(closed->device->queues, closed->failure, closed->failure_text);
    closed->last_reported = closed->failure;
    closed->reports++;
    closed->failure = PLAIT_OK;
}

// `failed` has a bit for each queue that has been given the failure already.
static void spread_failure(work_queue *queue, plait_status status, const char *message, uint64_t seqno,
                           uint32_t *failed) {
    device_state *device = queue->device;
    *failed |= 1u << queue->index;
    set_pending(queue, status, message);
    for (fence *each = queue->fences; each; each = each->next)
        if (each->seqno > seqno) each->failure = queue->failure;
    if (status == PLAIT_ERROR_DEVICE_LOST) queue_abandon_completions(queue);
    if (queue->is_closed) pass_to_first_queue(queue);
    for (work_queue *other = device->queues; other < device->queues + device->queue_count; other++) {
        if (other->followed[queue->index] > seqno && !other->is_closed && !(*failed >> other->index & 1))
            spread_failure(other, status, message, other->completed, failed);
    }
}

void queue_fail(work_queue *queue, plait_status status, const char *message, uint64_t seqno) {
    spread_failure(queue, status, message, seqno, &(uint32_t){0});
}

static void keep_failure(work_queue *queue, plait_status status) {
    if (!queue->device->host) name_recent_kernels(queue, status);
    queue_fail(queue, status, plait_last_error(), queue->completed);
}

static void take_posted(work_queue *queue) {
    plait_status status = queue->posted;
    if (status == PLAIT_OK) return;
    queue_fail(queue, status, queue->posted_text, queue->completed);
    queue->posted = PLAIT_OK;
}

void queue_close(work_queue *queue) {
    queue_switch_stream(queue, NULL); // a device that fails here says so at a wait
    take_posted(queue);
    queue->is_closed = true;
    pass_to_first_queue(queue);
}

plait_status queue_report(work_queue *queue) {
    take_posted(queue);
    plait_status status = queue->failure;
    if (status == PLAIT_OK) return status;
    queue->last_reported = status;
    queue->reports++;
    if (!queue_has_failed_for_good(queue)) queue->failure = PLAIT_OK;
    return error_set(status, "%s", queue->failure_text);
}

plait_status queue_report_since(work_queue *queue, uint64_t reports) {
    plait_status status = queue_report(queue);
    if (status != PLAIT_OK || queue->reports == reports) return status;
    return error_set(queue->last_reported, "%s", queue->failure_text);
}

plait_status queue_note_status(work_queue *queue, plait_status status) {
    if (status != PLAIT_ERROR_DEVICE_LOST) return status;
    keep_failure(queue, status);
    return queue_report(queue);
}

// Progress

__attribute__((cold, noinline)) static plait_status submit_traced(work_queue *queue, const command *work) {
    traced_queue traced = queue_as_traced(queue);
    return trace_submit(&queue->device->trace, &traced, queue->stream, work);
}

plait_status queue_submit(work_queue *queue, const command *work) {
    device_state *device = queue->device;
    plait_status status = trace_is_on(&device->trace)
                              ? submit_traced(queue, work)
                              : device->queue_ops->submit(device->queue_device, queue->stream, work);
    if (status != PLAIT_OK) return queue_note_status(queue, status);
    queue->submitted += 1 + work->arguments_size / ARGUMENT_BYTES_PER_SEQNO;
    return PLAIT_OK;
}

void queue_advance(work_queue *queue, uint64_t seqno) {
    if (seqno > queue->completed) queue->completed = seqno;
    if (queue->completed == queue->submitted) queue->recent_count = 0;
    if (queue->on_completion.first) hooks_run(&queue->on_completion, queue, queue->completed);
}

bool queue_observe(work_queue *queue, backend_event *event, uint64_t seqno, bool blocking) {
    device_state *device = queue->device;
    backend_stream *stream = queue->stream;
    if (blocking) device_unlock(device);
    plait_status status = device->queue_ops->wait(device->queue_device, stream, event, blocking);
    if (blocking) device_lock(device);
    if (status == PLAIT_ERROR_TIMEOUT) return false;
    if (status == PLAIT_OK) status = stream_take_failure(device, stream);
    if (status != PLAIT_OK) keep_failure(queue, status);
    take_posted(queue);
    queue_advance(queue, seqno);
    return true;
}

plait_status queue_mark(work_queue *queue) {
    plait_status status = queue_submit(queue, &(command){.kind = COMMAND_SIGNAL, .event = queue->marker});
    if (status == PLAIT_OK) queue->marked = queue->submitted;
    return status;
}

static bool poll_stream(work_queue *queue) {
    if (queue_observe(queue, NULL, queue->submitted, false)) return true;
    if (queue_marker_is_ahead(queue)) queue_observe(queue, queue->marker, queue->marked, false);
    return false;
}

bool queue_is_idle(work_queue *queue) {
    return (queue->completed == queue->submitted && !queue->exposed) || poll_stream(queue);
}

void queue_track_progress(work_queue *queue) {
    if (queue->completed < queue->submitted && !poll_stream(queue) && !queue_marker_is_ahead(queue)) queue_mark(queue);
}

void pause_between_polls(uint64_t start, uint64_t deadline) {
    uint64_t now = clock_now(), sleep = (now - start) / 16;
    if (now - start < SPIN_NS || now >= deadline) return;
    if (sleep > LONGEST_SLEEP_NS) sleep = LONGEST_SLEEP_NS;
    struct timespec length = timespec_of(sleep < deadline - now ? sleep : deadline - now);
    nanosleep(&length, NULL);
}

// The shortest sleep is some 60 us, so a timed wait for a GPU goes on spinning for a while, as an untimed one does.
static void pause_unlocked(work_queue *queue, backend_event *event, uint64_t start, uint64_t deadline) {
    device_state *device = queue->device;
    backend_stream *stream = queue->stream;
    device_unlock(device);
    if (device->queue_ops->sleep_until) {
        device->queue_ops->sleep_until(device->queue_device, stream, event, deadline);
    } else if (device->info.is_gpu && clock_now() - start < GPU_SPIN_NS) {
        sched_yield();
    } else {
        pause_between_polls(start, deadline);
    }
    device_lock(device);
}

// Other threads may keep the stream busy for ever, so a timed wait also ends at a marker that lies after its work. If
// the marker cannot be set, only the stream is watched.
static plait_status drain_past(work_queue *queue, uint64_t seqno, uint64_t deadline) {
    if (deadline == NO_DEADLINE) return queue_observe(queue, NULL, seqno, true), PLAIT_OK;
    uint64_t start = clock_now();
    while (!poll_stream(queue) && queue->completed <= seqno) {
        if (clock_now() >= deadline) return PLAIT_ERROR_TIMEOUT;
        if (!queue_marker_is_ahead(queue)) queue_mark(queue);
        pause_unlocked(queue, queue_marker_is_ahead(queue) ? queue->marker : NULL, start, deadline);
    }
    return PLAIT_OK;
}

plait_status queue_drain(work_queue *queue, uint64_t deadline) {
    return drain_past(queue, queue->submitted, deadline);
}

plait_status queue_drain_within(work_queue *queue, wait_limit *limit) {
    uint64_t seqno = queue->submitted;
    plait_status status;
    do status = drain_past(queue, seqno, wait_slice_deadline(limit));
    while (wait_continues(queue->device, limit, status));
    return status;
}

plait_status queue_reach(work_queue *queue, backend_event *event, uint64_t seqno, uint64_t deadline) {
    uint64_t start = deadline == NO_DEADLINE ? 0 : clock_now();
    while (queue->completed < seqno && !queue_observe(queue, event, seqno, deadline == NO_DEADLINE)) {
        if (clock_now() >= deadline) return PLAIT_ERROR_TIMEOUT;
        pause_unlocked(queue, event, start, deadline);
    }
    return PLAIT_OK;
}

plait_status device_drain(device_state *device, uint64_t deadline) {
    plait_status status = PLAIT_OK;
    for (uint32_t i = 0; status == PLAIT_OK && i < device->queue_count; i++)
        status = queue_drain(&device->queues[i], deadline);
    return status;
}

bool device_is_idle(device_state *device) {
    for (uint32_t i = 0; i < device->queue_count; i++)
        if (!queue_is_idle(&device->queues[i])) return false;
    return true;
}

// Order among streams

plait_status queue_follow(work_queue *queue, work_queue *other) {
    plait_status status = queue_mark(other);
    if (status == PLAIT_OK) status = queue_submit(queue, &(command){.kind = COMMAND_AWAIT, .event = other->marker});
    if (status == PLAIT_OK) queue_note_followed(queue, other, other->marked);
    return status;
}

plait_status queue_switch_stream(work_queue *queue, void *native) {
    const device_state *device = queue->device;
    backend_stream *stream = queue->own_stream;
    plait_status status = native ? device->queue_ops->adopt_stream(device->queue_device, native, &stream) : PLAIT_OK;
    if (status != PLAIT_OK) return status;
    bool follows = stream != queue->stream && queue->completed < queue->submitted;
    if (follows) status = queue_mark(queue);
    if (status == PLAIT_OK || !native) queue->stream = stream;
    queue->exposed = queue->stream != queue->own_stream;
    if (follows && status == PLAIT_OK)
        status = queue_submit(queue, &(command){.kind = COMMAND_AWAIT, .event = queue->marker});
    return status;
}
