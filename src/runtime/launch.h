// A dispatch's descriptor, checked against its kernel and turned into a launch's arguments.
#ifndef PLAIT_RUNTIME_LAUNCH_H
#define PLAIT_RUNTIME_LAUNCH_H

#include "plait/dispatch.h"
#include "runtime/kernel.h"

typedef enum slot_source {
    SLOT_BUFFER,   // its argument is ready
    SLOT_VALUE,    // likewise: its bytes are among the arguments
    SLOT_SNAPSHOT, // a buffer that the kernel must see a copy of
    SLOT_HOST,     // the caller's memory
} slot_source;

typedef struct bound_slot {
    const plait_binding *given;
    slot_source source;
    block *buffer;
    uint64_t offset, size;      // the bytes that the kernel can reach; of an output, all of them
    block *temporary, *staging; // device and mapped memory that stand in for it; launch_release() gives them back
} bound_slot;

// It lives on the stack, and only what a kernel uses of it is ever written.
typedef struct launch {
    const held_kernel *kernel;
    uint32_t slot_count;
    bool is_ready;     // every slot's argument is
    bool is_empty;     // the grid has no workgroup
    bool uses_buffers; // of the caller's
    held_kernel own_kernel;
    bound_slot slots[IR_MAX_BINDINGS];
    union {
        _Alignas(16) unsigned char argument_bytes[IR_MAX_ARGUMENTS_SIZE];
        ir_arguments arguments;
    };
} launch;

// Checks all of the descriptor that plait_dispatch() and plait_run() have in common. The launch holds no references,
// so it is good only until the lock is let go of.
plait_status launch_bind(device_state *device, const held_kernel *kernel, const plait_dispatch_desc *desc,
                         bool takes_outputs, launch *out_launch);

// Finds or compiles the descriptor's kernel, binds it, and takes a reference to all that it uses. May unlock.
// On PLAIT_OK, launch_release() must follow.
plait_status launch_acquire(work_queue *queue, const plait_dispatch_desc *desc, bool takes_outputs, launch *out_launch);
void launch_release(work_queue *queue, launch *work);

// The variable's place in the kernel's info.bindings, for the binding at `position` of a descriptor that was bound.
uint32_t launch_variable(const launch *work, const plait_dispatch_desc *desc, size_t position);

// Takes the slot's temporary block, and points its argument there. May unlock.
plait_status launch_take_temporary(work_queue *queue, launch *work, uint32_t slot, block_use use, uint64_t deadline);

static inline command launch_command(const launch *work) {
    const program *compiled = work->kernel->compiled;
    return (command){.kind = COMMAND_LAUNCH,
                     .program = compiled->loaded,
                     .arguments = &work->arguments,
                     .arguments_size = compiled->signature->arguments_size,
                     .label = work->kernel->label.text};
}

static inline command snapshot_command(const bound_slot *slot) {
    return (command){.kind = COMMAND_COPY,
                     .to = block_address(slot->temporary, 0),
                     .from = block_address(slot->buffer, slot->offset),
                     .size = slot->size};
}

#endif
