// A GPU made of threads: one for each stream, which hands kernels to the reference device.
#include "runtime/simulated.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/reference/reference.h"
#include "base/error.h"
#include "os/deadline.h"

typedef struct event {
    uint64_t signalled, completed, time;
} event;

typedef struct record {
    struct record *next;
    command work;
    uint64_t signal;    // which of its event's signals it gives or awaits
    plait_status fault; // instead of any work
    _Alignas(16) unsigned char bytes[];
} record;

typedef struct stream {
    pthread_t thread;
    record *first, **last;
    uint64_t submitted, completed;
    plait_status failure;
    bool stopping;
} stream;

typedef struct allocation {
    struct allocation *next;
    memory_kind kind;
    uint64_t size;
    _Alignas(64) unsigned char bytes[];
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, kernel_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static allocation *allocations;
static uint64_t allocated_bytes;
static _Atomic long objects;
static bool kernels_held, lost;

static void *must(void *memory) {
    if (!memory) abort();
    return memory;
}

static void unlock_after_change(void) {
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

// Memory

static plait_status allocate(__attribute__((unused)) backend_device *device, memory_kind kind, uint64_t size,
                             device_memory *out_memory) {
    pthread_mutex_lock(&lock);
    bool fits = allocated_bytes + size <= SIMULATED_MEMORY_BYTES;
    if (fits) {
        allocation *made = must(aligned_alloc(64, ir_round_up(sizeof *made + size, 64)));
        *made = (allocation){allocations, kind, size};
        allocations = made;
        allocated_bytes += size;
        objects++;
        memset(made->bytes, 0xCD, size);
        *out_memory = (device_memory){(uintptr_t)made->bytes, .host = kind == MEMORY_MAPPED ? made->bytes : NULL};
    }
    pthread_mutex_unlock(&lock);
    return fits ? PLAIT_OK : error_set(PLAIT_ERROR_DEVICE_MEMORY, "the GPU is full. Fix: free some buffers.");
}

static allocation **link_to(uintptr_t address) {
    allocation **link = &allocations;
    while (*link && address - (uintptr_t)(*link)->bytes >= (*link)->size) link = &(*link)->next;
    return link;
}

static void release(__attribute__((unused)) backend_device *device, __attribute__((unused)) memory_kind kind,
                    device_memory memory) {
    pthread_mutex_lock(&lock);
    allocation **link = link_to(memory.address), *gone = must(*link);
    *link = gone->next;
    allocated_bytes -= gone->size;
    objects--;
    pthread_mutex_unlock(&lock);
    free(gone);
}

static bool is_pageable(__attribute__((unused)) backend_device *device, const void *host) {
    pthread_mutex_lock(&lock);
    bool ours = *link_to((uintptr_t)host);
    pthread_mutex_unlock(&lock);
    return !ours;
}

// Streams

static void perform(const command *work) {
    static const _Atomic int never;
    switch (work->kind) {
    case COMMAND_LAUNCH:
        pthread_mutex_lock(&kernel_lock);
        reference_backend.execute(NULL, work->program, work->arguments, &never);
        pthread_mutex_unlock(&kernel_lock);
        break;
    case COMMAND_UPLOAD: memcpy((void *)work->to, work->host, work->size); break;
    case COMMAND_DOWNLOAD: memcpy(work->host, (void *)work->from, work->size); break;
    case COMMAND_COPY: memcpy((void *)work->to, (void *)work->from, work->size); break;
    case COMMAND_FILL: memset((void *)work->to, work->byte, work->size); break;
    case COMMAND_CALLBACK: work->callback(&(plait_native){0}, work->memory, work->host); break;
    default: break;
    }
}

static bool can_start(const record *next) {
    if (next->work.kind == COMMAND_AWAIT) return ((event *)next->work.event)->completed >= next->signal;
    return next->work.kind != COMMAND_LAUNCH || !kernels_held;
}

static void finish_first(stream *own) {
    record *done = own->first;
    event *signalled = done->work.kind == COMMAND_SIGNAL ? done->work.event : NULL;
    if (signalled && signalled->completed < done->signal)
        *signalled = (event){signalled->signalled, done->signal, clock_now()};
    if (done->fault) own->failure = done->fault;
    lost |= done->fault == PLAIT_ERROR_DEVICE_LOST;
    own->first = done->next;
    if (!own->first) own->last = &own->first;
    own->completed++;
    free(done);
    pthread_cond_broadcast(&changed);
}

static void *run_stream(void *context) {
    stream *own = context;
    pthread_mutex_lock(&lock);
    while (own->first || !own->stopping) {
        record *next = own->first;
        if (!next || !can_start(next)) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        if (!next->fault) perform(&next->work);
        pthread_mutex_lock(&lock);
        finish_first(own);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

static plait_status stream_create(__attribute__((unused)) backend_device *device, backend_stream **out_stream) {
    stream *made = *out_stream = must(calloc(1, sizeof *made));
    made->last = &made->first;
    if (pthread_create(&made->thread, NULL, run_stream, made)) abort();
    objects++;
    return PLAIT_OK;
}

static void stream_destroy(__attribute__((unused)) backend_device *device, backend_stream *handle) {
    stream *own = handle;
    pthread_mutex_lock(&lock);
    own->stopping = true;
    unlock_after_change();
    pthread_join(own->thread, NULL);
    free(own);
    objects--;
}

static plait_status event_create(__attribute__((unused)) backend_device *device, backend_event **out_event) {
    *out_event = must(calloc(1, sizeof(event)));
    objects++;
    return PLAIT_OK;
}

static void event_destroy(__attribute__((unused)) backend_device *device, backend_event *handle) {
    free(handle);
    objects--;
}

static plait_status elapsed(__attribute__((unused)) backend_device *device, backend_event *from, backend_event *to,
                            uint64_t *out_ns) {
    uint64_t start = ((event *)from)->time, end = ((event *)to)->time;
    *out_ns = end > start ? end - start : 0;
    return PLAIT_OK;
}

static plait_status explain(plait_status status) {
    if (status == PLAIT_OK || status == PLAIT_ERROR_TIMEOUT) return status;
    return error_set(status, "the caller's native work failed. Fix: repair it.");
}

static plait_status wait_for(__attribute__((unused)) backend_device *device, backend_stream *handle,
                             backend_event *awaited, bool block) {
    stream *own = handle;
    pthread_mutex_lock(&lock);
    const uint64_t *reached = awaited ? &((event *)awaited)->completed : &own->completed;
    uint64_t goal = awaited ? ((event *)awaited)->signalled : own->submitted;
    while (block && *reached < goal) pthread_cond_wait(&changed, &lock);
    plait_status status = *reached < goal ? PLAIT_ERROR_TIMEOUT : lost ? PLAIT_ERROR_DEVICE_LOST : own->failure;
    if (status == own->failure) own->failure = PLAIT_OK;
    pthread_mutex_unlock(&lock);
    return explain(status);
}

static plait_status append(stream *own, record *made) {
    pthread_mutex_lock(&lock);
    event *named = made->work.event;
    if (named) made->signal = named->signalled += made->work.kind == COMMAND_SIGNAL;
    *own->last = made;
    own->last = &made->next;
    own->submitted++;
    unlock_after_change();
    return PLAIT_OK;
}

// As NVIDIA's driver does, it reads ordinary memory at once, and waits until it has written any.
static plait_status submit_one(backend_device *device, backend_stream *handle, const command *work) {
    bool pageable = work->host && work->kind != COMMAND_CALLBACK && is_pageable(device, work->host);
    bool staged = pageable && work->kind == COMMAND_UPLOAD;
    record *made = must(malloc(sizeof *made + (staged ? work->size : work->arguments_size)));
    *made = (record){.work = *work};
    if (staged) made->work.host = memcpy(made->bytes, work->host, work->size);
    if (work->arguments) made->work.arguments = memcpy(made->bytes, work->arguments, work->arguments_size);
    append(handle, made);
    return pageable && !staged ? wait_for(device, handle, NULL, true) : PLAIT_OK;
}

// Graphs

typedef struct graph_node {
    command work; // with arguments of its own
    uint32_t wave;
} graph_node;

typedef struct device_graph {
    uint32_t count;
    graph_node nodes[];
} device_graph;

static bool graph_update(__attribute__((unused)) backend_device *device, backend_graph *made, uint32_t index,
                         const command *work) {
    command *kept = &((device_graph *)made)->nodes[index].work;
    if (kept->program && kept->program != work->program) abort();
    free((void *)kept->arguments);
    *kept = *work;
    kept->arguments = memcpy(must(malloc(work->arguments_size + 1)), work->arguments, work->arguments_size);
    return true;
}

static plait_status graph_create(backend_device *device, const graph_command *commands, uint32_t count,
                                 backend_graph **out_graph) {
    device_graph *made = *out_graph = must(calloc(1, sizeof *made + count * sizeof(graph_node)));
    made->count = count;
    for (uint32_t i = 0; i < count; i++) {
        made->nodes[i].wave = commands[i].wave;
        graph_update(device, made, i, commands[i].work);
    }
    objects++;
    return PLAIT_OK;
}

static void graph_destroy(__attribute__((unused)) backend_device *device, backend_graph *handle) {
    device_graph *made = handle;
    for (uint32_t i = 0; i < made->count; i++) free((void *)made->nodes[i].work.arguments);
    free(made);
    objects--;
}

// Each wave of a graph runs backwards, so that a dependency within one shows.
static plait_status submit(backend_device *device, backend_stream *handle, const command *work) {
    if (work->kind != COMMAND_GRAPH) return submit_one(device, handle, work);
    const device_graph *made = work->graph;
    for (uint32_t first = 0, end = 0; first < made->count; first = end) {
        while (end < made->count && made->nodes[end].wave == made->nodes[first].wave) end++;
        for (uint32_t i = end; i-- > first;) submit_one(device, handle, &made->nodes[i].work);
    }
    return PLAIT_OK;
}

// The caller's own

static void get_native(backend_device *device, backend_stream *handle, plait_native *out_native) {
    *out_native = (plait_native){.context = device, .stream = handle};
}

static plait_status adopt_stream(__attribute__((unused)) backend_device *device, void *native,
                                 backend_stream **out_stream) {
    *out_stream = native;
    return PLAIT_OK;
}

static plait_status adopt_memory(__attribute__((unused)) backend_device *device, void *native,
                                 __attribute__((unused)) uint64_t size, device_memory *out_memory) {
    *out_memory = (device_memory){.address = (uintptr_t)native};
    return PLAIT_OK;
}

// What tests do to it

void simulated_hold_kernels(bool held) {
    pthread_mutex_lock(&lock);
    kernels_held = held;
    unlock_after_change();
}

void simulated_queue_fault(void *native, plait_status status) {
    record *made = must(malloc(sizeof *made));
    *made = (record){.work.kind = COMMAND_FILL, .fault = status};
    append(native, made);
}

long simulated_objects(void) {
    return objects;
}

// The back end

static plait_status count(uint32_t *out_count) {
    return reference_backend.count(out_count);
}

static plait_status describe(uint32_t ordinal, plait_device_info *out_info) {
    plait_status status = reference_backend.describe(ordinal, out_info);
    out_info->features = PLAIT_FEATURE_INT64 | PLAIT_FEATURE_F64 | PLAIT_FEATURE_TIMING | PLAIT_FEATURE_IEEE_754;
    out_info->memory_bytes = out_info->limits.max_buffer_bytes = SIMULATED_MEMORY_BYTES;
    return status;
}

static plait_status open_device(uint32_t ordinal, backend_device **out_device) {
    pthread_mutex_lock(&lock);
    lost = false;
    pthread_mutex_unlock(&lock);
    return reference_backend.open(ordinal, out_device);
}

static void close_device(backend_device *device) {
    reference_backend.close(device);
}

static plait_status load(backend_device *device, const executable *code, backend_program **out_program) {
    return reference_backend.load(device, code, out_program);
}

static void unload(backend_device *device, backend_program *program) {
    reference_backend.unload(device, program);
}

static const backend_queue simulated_queue = {
    .allocate = allocate,
    .release = release,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .submit = submit,
    .wait = wait_for,
    .get_native = get_native,
    .kernels_reach_mapped = true,
    .timer_create = event_create,
    .elapsed = elapsed,
    .is_pageable = is_pageable,
    .adopt_stream = adopt_stream,
    .adopt_memory = adopt_memory,
    .graph_create = graph_create,
    .graph_update = graph_update,
    .graph_destroy = graph_destroy,
};

// So that the compiler runs the passes, as it does for a GPU.
static void get_target(__attribute__((unused)) backend_device *device, compiler_target *out_target) {
    out_target->format = FORMAT_OPTIMISED_IR;
}

static const backend simulated_backend = {
    .name = "simulated",
    .count = count,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .get_target = get_target,
    .load = load,
    .unload = unload,
    .queue = &simulated_queue,
};

// The linker gives the runtime this list in place of the library's own, which is __real_backends.
extern const backend *const __real_backends[];
const backend *__wrap_backends[16];

__attribute__((constructor)) static void list_backends(void) {
    size_t listed = 0;
    for (; __real_backends[listed]; listed++) __wrap_backends[listed] = __real_backends[listed];
    __wrap_backends[listed] = &simulated_backend;
    const char *chosen = getenv("PLAIT_TEST_DEVICES");
    char longer[256];
    if (!chosen || !strstr(chosen, "reference") || strstr(chosen, "simulated")) return;
    snprintf(longer, sizeof longer, "%s,simulated", chosen);
    setenv("PLAIT_TEST_DEVICES", longer, 1);
}
