// Memory and streams for the back ends that run on the host: one ring of commands, and a thread that runs them.
#include "runtime/queue/host_queue.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/arguments.h"
#include "base/memory.h"
#include "os/condition.h"
#include "os/deadline.h"
#include "os/thread.h"

typedef enum entry_kind { ENTRY_COMMAND, ENTRY_RUNNING_COMMAND, ENTRY_TURN, ENTRY_FORFEITED_TURN } entry_kind;

// All streams share the ring's order, so a stream holds only its failures.
typedef struct host_stream {
    const uint64_t *seqno;
    plait_status failure;
    char failure_text[ERROR_CAPACITY];
    uint64_t dropped_seqno; // these two describe its first kernel that the latest cancel dropped
    char dropped_label[LABEL_CAPACITY];
    struct host_stream *next;
} host_stream;

typedef struct ring_entry {
    entry_kind kind;
    uint32_t size; // with its arguments
    uint64_t deadline;
    host_stream *stream;
    uint64_t seqno;
    command work;
    char label[LABEL_CAPACITY];
    _Alignas(16) unsigned char arguments[];
} ring_entry;

typedef struct host_event {
    uint64_t count; // of the entries up to its signal
    bool is_timer;
    uint64_t time;
} host_event;

enum {
    RING_SIZE = 8 << 20, // more than the runtime lets all of a device's queues run ahead
    LARGEST_ENTRY = sizeof(ring_entry) + IR_MAX_ARGUMENTS_SIZE,
    MEMORY_ALIGNMENT = 64,
};

struct host_queue {
    const backend *backend;
    backend_device *device;
    uint64_t memory_bytes;
    _Atomic uint64_t allocated;
    _Atomic int cancel; // applies to the entry at the head

    pthread_mutex_t lock; // guards all below
    pthread_cond_t wake_worker, progress;
    pthread_t worker;
    bool has_worker, stopping;
    uint64_t pushed, finished, cancelled; // counts of entries
    host_stream *streams;
    uint64_t head, tail; // in bytes; they only grow until the ring is empty
    _Alignas(16) unsigned char ring[RING_SIZE];
};

// Memory

// Stands just before the bytes that are handed out.
typedef struct memory_header {
    void *start;
    uint64_t size;
} memory_header;

// The system would overcommit, and kill the process later, so the total is limited to the physical memory.
static plait_status allocate(backend_device *device, __attribute__((unused)) memory_kind kind, uint64_t size,
                             device_memory *out_memory) {
    host_queue *queue = device;
    uint64_t held = atomic_load(&queue->allocated);
    char *start = held + size <= queue->memory_bytes ? host_allocate(size + MEMORY_ALIGNMENT) : NULL;
    if (!start)
        return error_set(PLAIT_ERROR_DEVICE_MEMORY,
                         "the host has no memory for %" PRIu64 " more bytes; the device holds %" PRIu64 " of %" PRIu64
                         ". Fix: free some buffers, or use smaller ones.",
                         size, held, queue->memory_bytes);
    atomic_fetch_add(&queue->allocated, size);
    void *bytes = start + MEMORY_ALIGNMENT - (uintptr_t)start % MEMORY_ALIGNMENT;
    ((memory_header *)bytes)[-1] = (memory_header){start, size};
    *out_memory = (device_memory){(uintptr_t)bytes, .host = bytes};
    return PLAIT_OK;
}

static void release(backend_device *device, __attribute__((unused)) memory_kind kind, device_memory memory) {
    memory_header header = ((memory_header *)memory.host)[-1];
    atomic_fetch_sub(&((host_queue *)device)->allocated, header.size);
    host_free(header.start);
}

static plait_status adopt_memory(__attribute__((unused)) backend_device *device, void *native,
                                 __attribute__((unused)) uint64_t size, device_memory *out_memory) {
    *out_memory = (device_memory){(uintptr_t)native, .host = native};
    return PLAIT_OK;
}

// The ring

static ring_entry *entry_at(host_queue *queue, uint64_t position) {
    return (ring_entry *)(queue->ring + position % RING_SIZE);
}

static ring_entry *first_entry(host_queue *queue) {
    return queue->finished < queue->pushed ? entry_at(queue, queue->head) : NULL;
}

// An entry never straddles the ring's end.
static uint64_t position_after(uint64_t position, const ring_entry *entry) {
    position += entry->size;
    return position % RING_SIZE > RING_SIZE - LARGEST_ENTRY ? ir_round_up(position, RING_SIZE) : position;
}

static ring_entry *push(host_queue *queue, entry_kind kind, uint32_t arguments_size) {
    while (queue->tail - queue->head > RING_SIZE - 2 * LARGEST_ENTRY) pthread_cond_wait(&queue->progress, &queue->lock);
    ring_entry *entry = entry_at(queue, queue->tail);
    entry->kind = kind;
    entry->size = sizeof *entry + arguments_size;
    queue->tail = position_after(queue->tail, entry);
    queue->pushed++;
    return entry;
}

static void pop(host_queue *queue) {
    ring_entry *entry = entry_at(queue, queue->head);
    do {
        queue->head = position_after(queue->head, entry);
        queue->finished++;
        entry = first_entry(queue);
    } while (entry && entry->kind == ENTRY_FORFEITED_TURN);
    if (!entry) queue->head = queue->tail = 0;
    atomic_store(&queue->cancel, queue->finished < queue->cancelled);
    pthread_cond_broadcast(&queue->progress);
}

// The worker

plait_status refuse_cancelled(const char *label) {
    return error_set(PLAIT_ERROR_CANCELLED,
                     "%s: the kernel was cancelled, so what it writes is incomplete. Fix: run it again if its results "
                     "are needed.",
                     label);
}

static void transfer(const command *work) {
    void *to = work->kind == COMMAND_DOWNLOAD ? work->host : (void *)(uintptr_t)work->to;
    const void *from = work->kind == COMMAND_UPLOAD ? work->host : (const void *)(uintptr_t)work->from;
    if (work->kind == COMMAND_FILL) memset(to, work->byte, work->size);
    if (work->kind != COMMAND_FILL) memcpy(to, from, work->size);
}

// False if there is nothing to run.
static bool read_grid(ring_entry *entry) {
    uint32_t *groups = ((ir_arguments *)entry->arguments)->groups;
    memcpy(groups, (const void *)(uintptr_t)entry->work.from, 3 * sizeof *groups);
    return !grid_is_empty(groups) && grid_axis_past_u32(groups, entry->work.workgroup_size) < 0;
}

static plait_status execute(host_queue *queue, const command *work, const char *label) {
    plait_status status = PLAIT_ERROR_CANCELLED;
    if (!atomic_load(&queue->cancel))
        status = queue->backend->execute(queue->device, work->program, work->arguments, &queue->cancel);
    if (status == PLAIT_OK || status == PLAIT_ERROR_CANCELLED) return status;
    return error_set(status, "%s: %s", label, plait_last_error());
}

static plait_status perform(host_queue *queue, ring_entry *entry) {
    if (entry->work.kind == COMMAND_SIGNAL) return ((host_event *)entry->work.event)->time = clock_now(), PLAIT_OK;
    if (entry->work.kind == COMMAND_CALLBACK)
        return entry->work.callback(&(plait_native){0}, entry->work.memory, entry->work.host), PLAIT_OK;
    if (entry->work.kind != COMMAND_LAUNCH) return transfer(&entry->work), PLAIT_OK;
    if (entry->work.from && !read_grid(entry)) return PLAIT_OK;
    return execute(queue, &entry->work, entry->label);
}

// A cancelled kernel is not kept as a failure here, since the call that cancels reports it.
static void keep_failure(host_stream *stream, plait_status status) {
    if (status == PLAIT_OK || status == PLAIT_ERROR_CANCELLED || stream->failure != PLAIT_OK) return;
    stream->failure = status;
    snprintf(stream->failure_text, sizeof stream->failure_text, "%s", plait_last_error());
}

static void run_command(host_queue *queue, ring_entry *entry) {
    entry->kind = ENTRY_RUNNING_COMMAND;
    entry->deadline = NO_DEADLINE;
    pthread_mutex_unlock(&queue->lock);
    plait_status status = perform(queue, entry);
    pthread_mutex_lock(&queue->lock);
    keep_failure(entry->stream, status);
    pop(queue);
}

// While a caller runs its turn, the worker is its timer, and sets `cancel` at the deadline.
static void *work_until_stopped(void *context) {
    host_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        ring_entry *entry = first_entry(queue);
        if (entry && entry->kind == ENTRY_COMMAND) {
            run_command(queue, entry);
        } else if (!condition_wait_until(&queue->wake_worker, &queue->lock, entry ? entry->deadline : NO_DEADLINE)) {
            atomic_store(&queue->cancel, 1);
            pthread_cond_wait(&queue->wake_worker, &queue->lock);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static plait_status wake_worker(host_queue *queue) {
    if (queue->has_worker) return pthread_cond_signal(&queue->wake_worker), PLAIT_OK;
    queue->has_worker = thread_start(&queue->worker, "plait-queue", work_until_stopped, queue);
    if (queue->has_worker) return PLAIT_OK;
    return error_set(PLAIT_ERROR_HOST_MEMORY,
                     "the system refused a thread for the queue of device '%s'. Fix: raise the process's limit on "
                     "threads or memory.",
                     queue->backend->name);
}

// The stream

static plait_status enqueue(host_queue *queue, host_stream *stream, const command *work) {
    plait_status status = wake_worker(queue);
    if (status != PLAIT_OK) return status;
    ring_entry *entry = push(queue, ENTRY_COMMAND, work->arguments_size);
    entry->stream = stream;
    entry->seqno = *stream->seqno;
    entry->work = *work;
    if (work->arguments) entry->work.arguments = memcpy(entry->arguments, work->arguments, work->arguments_size);
    if (work->kind == COMMAND_LAUNCH) memcpy(entry->label, work->label, strlen(work->label) + 1);
    return PLAIT_OK;
}

static plait_status start_launch(host_queue *queue, host_stream *stream, const command *work) {
    bool (*is_brief)(const backend_program *, const ir_arguments *) = queue->backend->is_brief;
    if (first_entry(queue) || work->from || !is_brief || !is_brief(work->program, work->arguments))
        return enqueue(queue, stream, work);
    keep_failure(stream, execute(queue, work, work->label));
    return PLAIT_OK;
}

static plait_status signal_event(host_queue *queue, host_stream *stream, const command *work) {
    host_event *event = work->event;
    if (event->is_timer) event->time = clock_now();
    plait_status status = event->is_timer && first_entry(queue) ? enqueue(queue, stream, work) : PLAIT_OK;
    event->count = queue->pushed;
    return status;
}

static plait_status submit(backend_device *device, backend_stream *stream, const command *work) {
    host_queue *queue = device;
    plait_status status = PLAIT_OK;
    pthread_mutex_lock(&queue->lock);
    switch (work->kind) {
    case COMMAND_SIGNAL: status = signal_event(queue, stream, work); break;
    case COMMAND_AWAIT: break; // the streams share one order
    case COMMAND_LAUNCH: status = start_launch(queue, stream, work); break;
    case COMMAND_CALLBACK: status = enqueue(queue, stream, work); break;
    default:
        if (first_entry(queue) || work->size > SMALL_TRANSFER) {
            status = enqueue(queue, stream, work);
        } else {
            transfer(work);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

// A caller who would otherwise sleep runs the commands itself, if the worker has not yet woken for them.
static void work_or_wait_for(host_queue *queue, uint64_t count) {
    while (queue->finished < count) {
        ring_entry *entry = entry_at(queue, queue->head);
        if (entry->kind != ENTRY_COMMAND) {
            pthread_cond_wait(&queue->progress, &queue->lock);
            continue;
        }
        run_command(queue, entry);
        entry = first_entry(queue);
        if (entry && (queue->finished >= count || entry->kind != ENTRY_COMMAND))
            pthread_cond_signal(&queue->wake_worker);
    }
}

static plait_status wait_for(backend_device *device, backend_stream *stream, backend_event *event, bool block) {
    host_queue *queue = device;
    host_stream *own = stream;
    pthread_mutex_lock(&queue->lock);
    uint64_t count = event ? ((host_event *)event)->count : queue->pushed;
    if (block) work_or_wait_for(queue, count);
    plait_status status = queue->finished < count ? PLAIT_ERROR_TIMEOUT : PLAIT_OK;
    if (status == PLAIT_OK && own->failure != PLAIT_OK) {
        status = error_set(own->failure, "%s", own->failure_text);
        own->failure = PLAIT_OK;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

static plait_status stream_create(backend_device *device, backend_stream **out_stream) {
    host_queue *queue = device;
    host_stream *stream = *out_stream = host_allocate(sizeof *stream);
    if (!stream) return error_host_memory(sizeof *stream);
    pthread_mutex_lock(&queue->lock);
    stream->next = queue->streams;
    queue->streams = stream;
    pthread_mutex_unlock(&queue->lock);
    return PLAIT_OK;
}

static void stream_destroy(backend_device *device, backend_stream *stream) {
    host_queue *queue = device;
    pthread_mutex_lock(&queue->lock);
    host_stream **link = &queue->streams;
    while (*link != stream) link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&queue->lock);
    host_free(stream);
}

void host_stream_number_by(backend_stream *stream, const uint64_t *seqno) {
    ((host_stream *)stream)->seqno = seqno;
}

static plait_status event_create(__attribute__((unused)) backend_device *device, backend_event **out_event) {
    *out_event = host_allocate(sizeof(host_event));
    return *out_event ? PLAIT_OK : error_host_memory(sizeof(host_event));
}

static void event_destroy(__attribute__((unused)) backend_device *device, backend_event *event) {
    host_free(event);
}

static plait_status create_timer(backend_device *device, backend_event **out_event) {
    plait_status status = event_create(device, out_event);
    if (*out_event) ((host_event *)*out_event)->is_timer = true;
    return status;
}

static plait_status elapsed(__attribute__((unused)) backend_device *device, backend_event *from, backend_event *to,
                            uint64_t *out_ns) {
    uint64_t start = ((host_event *)from)->time, end = ((host_event *)to)->time;
    *out_ns = end > start ? end - start : 0;
    return PLAIT_OK;
}

const backend_queue host_queue_functions = {
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .submit = submit,
    .wait = wait_for,
    .kernels_reach_mapped = true,
    .timer_create = create_timer,
    .elapsed = elapsed,
    .adopt_memory = adopt_memory,
};

// Turns

plait_status host_turn_reserve(host_queue *queue, uint64_t deadline, host_turn **out_turn) {
    pthread_mutex_lock(&queue->lock);
    plait_status status = deadline == NO_DEADLINE ? PLAIT_OK : wake_worker(queue);
    if (status == PLAIT_OK) {
        *out_turn = push(queue, ENTRY_TURN, 0);
        (*out_turn)->deadline = deadline;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

plait_status host_turn_run(host_queue *queue, host_turn *turn,
                           plait_status (*work)(void *context, const _Atomic int *cancel), void *context) {
    uint64_t deadline = turn->deadline;
    pthread_mutex_lock(&queue->lock);
    while (first_entry(queue) != turn) {
        if (condition_wait_until(&queue->progress, &queue->lock, deadline)) continue;
        turn->kind = ENTRY_FORFEITED_TURN;
        pthread_mutex_unlock(&queue->lock);
        return PLAIT_ERROR_TIMEOUT;
    }
    pthread_mutex_unlock(&queue->lock);

    plait_status status = atomic_load(&queue->cancel) ? PLAIT_ERROR_CANCELLED : work(context, &queue->cancel);

    pthread_mutex_lock(&queue->lock);
    if (status == PLAIT_ERROR_CANCELLED && queue->finished >= queue->cancelled) status = PLAIT_ERROR_TIMEOUT;
    pop(queue);
    if (first_entry(queue)) pthread_cond_signal(&queue->wake_worker);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

// The queue as a whole

plait_status host_queue_create(const backend *back_end, backend_device *device, uint64_t memory_bytes,
                               host_queue **out_queue) {
    host_queue *queue = host_allocate(sizeof *queue);
    if (!queue) return error_host_memory(sizeof *queue);
    queue->backend = back_end;
    queue->device = device;
    queue->memory_bytes = memory_bytes;
    condition_init(&queue->wake_worker);
    condition_init(&queue->progress);
    pthread_mutex_init(&queue->lock, NULL);
    *out_queue = queue;
    return PLAIT_OK;
}

// Entries before `cancelled` were reported by an earlier cancel.
static void note_dropped(host_queue *queue) {
    for (host_stream *stream = queue->streams; stream; stream = stream->next) stream->dropped_label[0] = 0;
    uint64_t position = queue->head;
    for (uint64_t count = queue->finished; count < queue->pushed; count++) {
        const ring_entry *entry = entry_at(queue, position);
        position = position_after(position, entry);
        bool is_command = entry->kind == ENTRY_COMMAND || entry->kind == ENTRY_RUNNING_COMMAND;
        if (count < queue->cancelled || !is_command || entry->work.kind != COMMAND_LAUNCH) continue;
        if (entry->stream->dropped_label[0]) continue;
        entry->stream->dropped_seqno = entry->seqno;
        snprintf(entry->stream->dropped_label, LABEL_CAPACITY, "%s", entry->label[0] ? entry->label : "a kernel");
    }
}

bool host_stream_lost_work(const backend_stream *stream, uint64_t *out_seqno) {
    const host_stream *own = stream;
    *out_seqno = own->dropped_seqno;
    if (own->dropped_label[0]) refuse_cancelled(own->dropped_label);
    return own->dropped_label[0];
}

void host_queue_cancel(host_queue *queue, bool for_good) {
    pthread_mutex_lock(&queue->lock);
    note_dropped(queue);
    if (queue->cancelled != UINT64_MAX) queue->cancelled = for_good ? UINT64_MAX : queue->pushed;
    atomic_store(&queue->cancel, queue->finished < queue->cancelled);
    pthread_mutex_unlock(&queue->lock);
}

void host_queue_destroy(host_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_cond_signal(&queue->wake_worker);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_worker) pthread_join(queue->worker, NULL);
    pthread_cond_destroy(&queue->wake_worker);
    pthread_cond_destroy(&queue->progress);
    pthread_mutex_destroy(&queue->lock);
    host_free(queue);
}
