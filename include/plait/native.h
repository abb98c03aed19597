// Work that plait does not write, in order with its own: kernels in CUDA C, callbacks and steps. All can be recorded.
// Nothing checks what such work touches, and a fault in it may break the device for the whole process.
#ifndef PLAIT_NATIVE_H
#define PLAIT_NATIVE_H

#include "plait/dispatch.h"

typedef struct plait_cuda_parameter {
    const char *name;    // what a dispatch may call it
    plait_access access; // a pointer to a binding's first byte, or with PLAIT_UNIFORM its `input`, by value
    uint32_t size;       // of such a value
    bool is_tensor_map;  // the value is a plait_tensor_map, and the kernel gets a CUtensorMap; at most 8 are
    uint64_t reserved[2];
} plait_cuda_parameter;

// A TMA descriptor: a CUtensorMap, less its address, which can change between the replays of a recording. It is as
// large as one. The members are those of cuTensorMapEncodeTiled(), with the innermost axis first; a launch fails if the
// driver refuses them.
typedef struct plait_tensor_map {
    uint64_t strides[4]; // in bytes, from the second axis on
    uint32_t sizes[5];
    uint16_t box[5];
    uint8_t steps[5];
    uint8_t rank;
    uint8_t parameter;     // the number of the pointer that it lies over
    uint8_t type, swizzle; // a CUtensorMapDataType and a CUtensorMapSwizzle
    // As cuTensorMapEncodeIm2col() instead, with the channels in box[0] and the pixels in box[1].
    bool is_im2col;
    int32_t lower_corner[3], upper_corner[3];
    uint64_t reserved[4];
} plait_tensor_map;

// For plait_kernel_desc.cuda, whose `entry` names the `extern "C" __global__` function. It is dispatched as any kernel
// is, with a grid that is given. Its parameters are group 0, numbered in order.
struct plait_cuda_desc {
    const char *source; // for NVRTC, which has no headers
    const plait_cuda_parameter *parameters;
    size_t parameter_count;
    uint32_t block_size[3]; // by default 1 on each axis
    uint32_t shared_bytes;  // dynamic
    // Programmatic dependent launch: from Hopper on, it may start before earlier kernels end. It must then run
    // griddepcontrol.wait in every block, before it touches memory. The assembler moves __ldg() and loads through
    // restricted pointers above that.
    bool starts_early;
    uint64_t reserved[8];
};

typedef struct plait_callback_binding {
    plait_buffer buffer;
    plait_range range; // by default all of it
    bool written;
    bool unread; // nothing looks at what it holds, so a step need not fetch it. If written, every byte must be
    uint64_t reserved[2];
} plait_callback_binding;

typedef struct plait_native_memory {
    void *base;      // a device pointer on cuda, a host pointer on cpu and reference, a VkBuffer or a WGPUBuffer
    uint64_t offset; // of the range within it
    uint64_t size;
    uint64_t reserved;
} plait_native_memory;

// `memory` has an item for each binding. Neither outlives the call, and it must not call plait.
//
// On cuda it adds work to `native->stream`, with the context current, and on vulkan and webgpu to `native->encoder`;
// there it is called when the step is queued, at each replay too. On vulkan, barriers stand before and after its
// commands, and it must leave the command buffer recording. On cpu and reference it does the work itself, when its turn
// comes, on any thread.
typedef void plait_callback(const plait_native *native, const plait_native_memory *memory, void *user);

typedef struct plait_callback_desc {
    plait_callback *callback;
    void *user;
    const plait_callback_binding *bindings; // at most 128
    size_t binding_count;
    uint64_t reserved[8];
} plait_callback_desc;

// Queues the callback's work after all earlier work, and before all later work, in a recording too.
PLAIT_API plait_status plait_dispatch_callback(plait_device *device, const plait_callback_desc *desc);

// Unlike a callback, a step may block and may fail. It runs on the thread that queues or replays it, inside that call,
// which gives its status. It holds up no other thread, and calls nothing of plait's but the two functions at the end.
typedef plait_status plait_step(const plait_native *native, const plait_native_memory *memory, void *user);

typedef struct plait_step_desc {
    plait_step *step;
    void *user;
    // Called once, when the step will not run again: before plait_dispatch_step() returns, on a failure too, or when
    // its recording is freed. It must not call plait.
    void (*on_release)(void *user);
    const char *name;                       // for messages and traces
    const plait_callback_binding *bindings; // at most 128
    size_t binding_count;
    // By default the step works in host memory, on every device: after the queued work, and before the later. On a GPU
    // its ranges are downloaded and uploaded, and it waits only if one is to be read. With this, on cuda alone, it gets
    // device pointers and adds work to `native->stream`, and makes `native->context` current by itself.
    bool on_stream;
    uint64_t reserved[8];
} plait_step_desc;

PLAIT_API plait_status plait_dispatch_step(plait_device *device, const plait_step_desc *desc);

// Makes `message` this thread's plait_last_error(), and returns `status`: how a step fails.
PLAIT_API plait_status plait_fail(plait_status status, const char *message);

// Has the queue's next wait report this, for native work that is found to have failed after it was queued. It waits
// for no other call on the device.
PLAIT_API plait_status plait_report_failure(plait_device *device, plait_status status, const char *message);

#endif
