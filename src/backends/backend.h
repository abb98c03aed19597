// The interface between the runtime and a kind of device. A back end is a folder here that fills in one `backend`
// table, at the end of this file, and has an entry in backends.c. The runtime checks every argument first, and owns the
// pools, the caches, the ordering of work and the statistics, so a back end holds only what differs by device. A
// function that fails returns error_set()'s status.
//
// The runtime calls a back end in this order:
//
//     count, describe -> open -> get_target -> load, for each compiled kernel -> launches -> unload -> close
//
// There are two ways to run launches:
// - A device that is the host gives `execute`, which runs one launch to its end. The runtime supplies its memory and
//   its queue. reference/reference.c is the smallest example.
// - A device that works asynchronously, such as a GPU, gives a `backend_queue`: memory, streams, events, and `submit`,
//   which takes one `command`. tests/runtime/simulated.c is a whole one in one file, and cuda/ is a real one.
#ifndef PLAIT_BACKENDS_BACKEND_H
#define PLAIT_BACKENDS_BACKEND_H

#include "compiler/compile.h"
#include "plait/findings.h"
#include "plait/native.h"
#include "plait/stats.h"

// Handles that each back end defines for itself, and that the runtime never looks into. A program is a loaded kernel. A
// stream is a queue of commands that run in order, and an event marks a point in one, as in CUDA.
typedef void backend_device, backend_program, backend_stream, backend_event, backend_graph;

typedef enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_MAPPED, // pinned on the host, so transfers need no staging; see `kernels_reach_mapped`
} memory_kind;

// How long a wait for a GPU spins before it sleeps, since waking takes longer than a short kernel.
enum { GPU_SPIN_NS = 2000000 };

typedef struct device_memory {
    // What kernels and commands take, aligned to at least 64 bytes. A device with no real addresses may make them up,
    // so long as those of two live allocations never overlap.
    uint64_t address;
    void *host;  // the same bytes for the host, or NULL
    void *owner; // whatever the back end needs to release it
} device_memory;

typedef enum command_kind {
    COMMAND_LAUNCH,   // with a grid that the host knows; an indirect dispatch is a kernel that loops over its grid
    COMMAND_UPLOAD,   // from `host`, which may be reused once submit returns, unless it is mapped memory
    COMMAND_DOWNLOAD, // to `host`; submit may wait for the stream, unless it is mapped memory
    COMMAND_COPY,     // between ranges that do not overlap
    COMMAND_FILL,
    COMMAND_SIGNAL,   // `event` completes when the stream gets here
    COMMAND_AWAIT,    // the stream goes on once `event`, as last signalled, completes
    COMMAND_CALLBACK, // calls `callback` with `memory` and `host`
    COMMAND_GRAPH,    // runs `graph`, which graph_create() made
} command_kind;

// One piece of work for a stream. Each kind uses only some of the fields.
typedef struct command {
    command_kind kind;
    union {
        backend_program *program;
        plait_callback *callback;
        plait_step *step;
        backend_graph *graph;
    };
    union {                                // either is borrowed for the call, and has `arguments_size` bytes
        const ir_arguments *arguments;     // the grid may be past the device's limit on any axis
        const plait_native_memory *memory; // each as native_memory() made it
    };
    uint64_t to, from, size; // addresses and bytes; the size is never 0
    void *host;
    bool mapped;    // `host` is in mapped memory
    bool continues; // more work follows at once, and belongs in the same submission
    bool is_step;   // a plait_step, which the runtime runs itself and never submits
    uint8_t byte;
    backend_event *event;
    uint32_t arguments_size;        // of a launch, it is as in its signature
    const char *label;              // of a launch: how messages name its kernel; borrowed for the call
    const uint32_t *workgroup_size; // of a launch; it lives as long as the program
    const ir_signature *printer;    // of a launch whose kernel calls printf; only the runtime reads it
} command;

static inline plait_native_memory native_memory(uint64_t address, uint64_t size) {
    return (plait_native_memory){.base = (void *)(uintptr_t)address, .size = size};
}

// A launch, a copy or a fill in a graph. It depends on every command of the earlier waves, and on none of its own wave.
typedef struct graph_command {
    const command *work;
    uint32_t wave;
} graph_command;

// The memory, streams and events of an asynchronous device. All its streams may be one queue of the driver's. It may
// batch commands, so long as a signal, a wait or a short delay sends the batch.
//
// These may be called from any thread, but a stream or an event is in only one submit at a time. `release`, like the
// table's `unload`, is called only for what no queued work uses, and may wait for all the device's work.
typedef struct backend_queue {
    plait_status (*allocate)(backend_device *device, memory_kind kind, uint64_t size, device_memory *out_memory);
    void (*release)(backend_device *device, memory_kind kind, device_memory memory);
    plait_status (*stream_create)(backend_device *device, backend_stream **out_stream);
    void (*stream_destroy)(backend_device *device, backend_stream *stream);
    plait_status (*event_create)(backend_device *device, backend_event **out_event);
    void (*event_destroy)(backend_device *device, backend_event *event);
    plait_status (*submit)(backend_device *device, backend_stream *stream, const command *work);
    // Waits for `event`, or if that is NULL for all of the stream's work, the caller's native work included. Without
    // `block` it only polls, and gives PLAIT_ERROR_TIMEOUT, with no message, while the work runs.
    plait_status (*wait)(backend_device *device, backend_stream *stream, backend_event *event, bool block);
    void (*get_native)(backend_device *device, backend_stream *stream, plait_native *out_native);

    // The rest is optional.

    // Whether launches, copies and fills may take the addresses of mapped memory (zero-copy). If not, mapped memory is
    // only ever the `host` of an upload or a download, and the runtime keeps a host-visible buffer in both kinds.
    bool kernels_reach_mapped;

    // With the above: whether a host-visible buffer lies in mapped memory, as a pinned one does, so that mapping it
    // copies nothing.
    bool maps_host_visible;

    // Sleeps until `wait` would succeed, or until the deadline, and reports nothing. A timed wait calls this between
    // its polls, in place of sleeps of its own.
    void (*sleep_until)(backend_device *device, backend_stream *stream, backend_event *event, uint64_t deadline);

    // Reports, once, work that failed after its submit had returned. The runtime asks after each wait that succeeds,
    // under its lock, so that every thread which was waiting hears of it.
    plait_status (*take_failure)(backend_device *device, backend_stream *stream);

    // Whether all streams are one, so that a transfer on any of them waits for the kernels on all.
    bool (*has_one_stream)(backend_device *device);

    // With PLAIT_FEATURE_TIMING. A timer is an event whose signal also records the device's clock. `elapsed` gives the
    // time between two timers that have completed, or 0 if they came in the other order.
    plait_status (*timer_create)(backend_device *device, backend_event **out_event);
    plait_status (*elapsed)(backend_device *device, backend_event *from, backend_event *to, uint64_t *out_ns);

    // Whether this host memory is pageable, so that the driver would stage it through pinned memory on one thread. The
    // runtime then stages a large transfer itself, on several.
    bool (*is_pageable)(backend_device *device, const void *host);

    // Enables peer access to another device of this back end: this one's copies can then read its memory, and this
    // one's streams await its events. False if that is not possible.
    bool (*reach_peer)(backend_device *device, backend_device *peer);

    // These check that a stream or memory of the caller's can be used here. The runtime destroys neither.
    plait_status (*adopt_stream)(backend_device *device, void *native, backend_stream **out_stream);
    plait_status (*adopt_memory)(backend_device *device, void *native, uint64_t size, device_memory *out_memory);

    // Where other libraries share the device's memory: the stream that they use unless told otherwise, and a signal
    // that completes once all the work so far has, on whatever stream and whoever queued it. That call may wait for it.
    backend_stream *default_stream;
    plait_status (*signal_after_all)(backend_device *device, backend_event *event);

    // For replaying a recording in one submit, as a CUDA graph does. `graph_create` takes commands sorted by wave, and
    // sets *out_graph to NULL where it cannot make a graph of them. `graph_update` replaces one launch by another of
    // the same program, for later submits, or gives false. `graph_destroy` lets queued work complete.
    plait_status (*graph_create)(backend_device *device, const graph_command *commands, uint32_t count,
                                 backend_graph **out_graph);
    bool (*graph_update)(backend_device *device, backend_graph *made, uint32_t index, const command *work);
    void (*graph_destroy)(backend_device *device, backend_graph *made);

    // For a back end with caches of its own. `forget` says that the caller has freed this memory, which the runtime's
    // pool may keep. `trim` frees what is idle. `get_stats` fills in the counters that only the back end knows. None
    // waits.
    void (*forget)(backend_device *device, device_memory memory);
    void (*trim)(backend_device *device);
    void (*get_stats)(backend_device *device, plait_stats *stats);
} backend_queue;

// The races and other faults that a checking device has found. It comes from host_allocate().
typedef struct owned_findings {
    plait_finding_list list;
    struct arena arena; // of what the list points to
} owned_findings;

typedef struct backend {
    const char *name; // as plait_device_open() takes it, before any ":1"

    // Counts the devices. With none it gives PLAIT_ERROR_NO_DEVICE, with the reason and the fix. None of these three
    // functions loads a compiler.
    plait_status (*count)(uint32_t *out_count);
    // Fills in all but `name` and `backend`. The layers above choose what to do by the `features` and `limits` given
    // here, and never by the back end's name. `limits.max_bindings` may stay 0, where the IR's limit is the only one.
    plait_status (*describe)(uint32_t ordinal, plait_device_info *out_info);
    plait_status (*open)(uint32_t ordinal, backend_device **out_device);
    void (*describe_open)(backend_device *device, plait_device_info *info); // optional: what only an open one knows
    // If work is still running and cannot be stopped, the runtime releases nothing and never calls this.
    void (*close)(backend_device *device);

    // Optional: the format and the architecture that the compiler is to make for the device. The runtime adds the name,
    // the limits and the features. Without this function the format is FORMAT_IR.
    void (*get_target)(backend_device *device, compiler_target *out_target);

    // Makes a compiled kernel ready to launch. The executable's kernel and signature outlive the program, and the rest
    // of it is only lent for the call.
    plait_status (*load)(backend_device *device, const executable *code, backend_program **out_program);
    // Where the driver is the compiler, as with FORMAT_SPIRV, `load` gets the executable's text, and as its bytes what
    // this once gave, if the disk cache had that. It follows each `load` that got none, and gives what the driver can
    // reuse, from host_allocate(); or NULL.
    void *(*take_binary)(backend_device *device, backend_program *program, size_t *out_size);
    void (*unload)(backend_device *device, backend_program *program);
    void (*get_kernel_stats)(backend_device *device, backend_program *program,
                             plait_kernel_stats *out_stats); // optional

    // Give either `queue` or `execute`. The second runs one launch to its end without allocating, or gives
    // PLAIT_ERROR_CANCELLED soon after *cancel stops being 0. It is called for one launch at a time.
    const backend_queue *queue;
    plait_status (*execute)(backend_device *device, backend_program *program, const ir_arguments *arguments,
                            const _Atomic int *cancel);
    // Optional: whether a launch is sure to end in less time than handing it to another thread takes.
    bool (*is_brief)(const backend_program *program, const ir_arguments *arguments);

    // With PLAIT_FEATURE_FINDINGS, beside `execute`, and never called during it. A launch that is checked may allocate.
    void (*enable_findings)(backend_device *device, uint32_t kinds);
    plait_status (*take_findings)(backend_device *device, owned_findings **out_findings);
} backend;

// Every back end, ending in NULL. The best comes first, since "auto" chooses in this order.
extern const backend *const backends[];

#endif
