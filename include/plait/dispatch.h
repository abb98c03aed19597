// Running kernels.
#ifndef PLAIT_DISPATCH_H
#define PLAIT_DISPATCH_H

#include "plait/buffer.h"
#include "plait/kernel.h"

// Three optional values, for which zero is a value and so cannot mean "not given". Make them with their functions.
typedef struct plait_grid {
    bool given;
    uint32_t x, y, z;
} plait_grid;

typedef struct plait_location {
    bool given;
    uint32_t group, binding;
} plait_location;

typedef struct plait_range {
    bool given;
    uint64_t offset, size;
} plait_range;

// A count of workgroups on each axis. With a zero among them nothing runs.
static inline plait_grid plait_groups(uint32_t x, uint32_t y, uint32_t z) {
    plait_grid grid = {true, x, y, z};
    return grid;
}

static inline plait_location plait_at(uint32_t group, uint32_t binding) {
    plait_location location = {true, group, binding};
    return location;
}

static inline plait_range plait_bytes(uint64_t offset, uint64_t size) {
    plait_range range = {true, offset, size};
    return range;
}

// What one variable of the kernel stands for. A variable that the kernel does not use may be left out.
//
// A read-only binding that overlaps a written one sees the bytes from before the dispatch. Two written bindings
// may not overlap.
typedef struct plait_binding {
    // Which variable: by name, by location, or with neither, by position. Positions follow group and number, and
    // count every declared variable if there are that many bindings, and otherwise the used ones.
    const char *name;
    plait_location location;

    // Its memory: a buffer, or `size` bytes of the host's.
    plait_buffer buffer;
    const void *input; // what the variable starts as; a small uniform travels with the launch itself
    void *output;      // plait_run() only: where its bytes come back to. With no `input` it starts at zero
    uint64_t size;

    // Of a buffer, the part that is bound, at a multiple of the variable's alignment. Of an output, the part that
    // comes back, to the start of `output`. By default all of it.
    plait_range range;
    uint64_t reserved[4];
} plait_binding;

typedef struct plait_dispatch_desc {
    plait_kernel kernel;             // a held kernel,
    const plait_kernel_desc *source; // or one to compile or find in the cache
    const plait_binding *bindings;
    size_t binding_count;
    // By default, enough workgroups for one invocation for each element of the longest written array. Where that
    // would be a guess (see plait_kernel_info.needs_grid), it must be given.
    plait_grid grid;
    uint64_t timeout_ns; // plait_run() only; by default none
    uint64_t reserved[12];
} plait_dispatch_desc;

// Queues the kernel and returns. Inputs are the caller's again at once. With a held kernel, buffers and small
// uniforms, it allocates nothing.
PLAIT_API plait_status plait_dispatch(plait_device *device, const plait_dispatch_desc *desc);

// Sends the inputs, runs the kernel after the work queued so far, and brings the outputs back, of which there must
// be at least one. Once it returns, by time-out too, plait does not touch the caller's memory.
PLAIT_API plait_status plait_run(plait_device *device, const plait_dispatch_desc *desc);

#endif
