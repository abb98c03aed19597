// A list of steps that a thread's calls went into in place of a queue. src/graph makes plans of it.
#ifndef PLAIT_RUNTIME_RECORDING_H
#define PLAIT_RUNTIME_RECORDING_H

#include "runtime/launch.h"

typedef struct recorded_use {
    block *buffer; // a reference; NULL for a uniform among the arguments
    uint64_t offset, size;
    bool written;
    bool is_input;  // the recording's own copy of the host's bytes, which every run starts from
    bool was_shown; // something besides the recording held the buffer when that ended
} recorded_use;

// A launch has a use for each slot, a copy its source and then its target, a fill its target, and a callback its
// bindings. A barrier is a callback with no function.
typedef struct recorded_step {
    command work; // but for its addresses
    held_kernel *kernel;
    const program *compiled; // the kernel's, or its indirect variant
    ir_arguments *arguments; // `work`'s, to change
    recorded_use *uses;
    uint32_t use_count;
    bool is_indirect; // its last use is its grid
    bool is_altered;  // in its values or its grid, so that its kernel's ports promise nothing
} recorded_step;

// The first member of a graph.
typedef struct recording {
    arena memory;
    LIST(recorded_step) steps;
    size_t use_count;     // of them all
    uint64_t id;          // of its handle
    uint64_t thread;      // that is recording into it, or 0 once it has ended
    bool has_own_buffers; // that were created uninitialised while it was recorded
    struct recording *next;
    void (*destroy)(work_queue *queue, struct recording *self);
} recording;

recording *recording_find(const device_state *device);

// What the calling thread is recording into, or NULL.
static inline recording *recording_of_thread(const device_state *device) {
    return device->recordings ? recording_find(device) : NULL;
}

void recording_start(device_state *device, recording *list);
void recording_stop(device_state *device, recording *list);

// Stops it, and drops its references and its memory.
void recording_release(work_queue *queue, recording *list);

// Each adds one step to the thread's recording, or nothing. The first two may unlock.
plait_status record_launch(work_queue *queue, launch *work);
plait_status record_write(work_queue *queue, block *to, uint64_t offset, const void *data, uint64_t size);
plait_status record_command(work_queue *queue, const command *work, const recorded_use *uses, uint32_t use_count);

// For a call that cannot be recorded: an error if the thread is recording.
plait_status recording_check_unrecorded(const device_state *device, const char *call);

// For the host's reading or writing of a buffer: an error if it should follow a step of the thread's recording.
plait_status recording_check_access(const device_state *device, const char *call, const block *memory, bool is_written);

#endif
