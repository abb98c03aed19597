// The emitter of CUDA C, which NVRTC compiles for the cuda back end. A workgroup becomes a thread block, an invocation
// a thread, and a subgroup a warp. The text includes no header, since NVRTC has none.
#ifndef PLAIT_COMPILER_EMIT_CUDA_CUDA_H
#define PLAIT_COMPILER_EMIT_CUDA_CUDA_H

#include "compiler/emit/emitted.h"

// Who wrote a source, which decides NVRTC's options.
typedef enum cuda_origin {
    CUDA_EMITTED, // this emitter
    CUDA_FUSED,   // a native kernel, with an emitted prologue or epilogue that must round as emitted code does
    CUDA_NATIVE,  // a caller, or an op's tuned kernel
} cuda_origin;

enum { CUDA_MAX_TENSOR_MAPS = 8 };

// The slots of a native kernel that are TMA descriptors, in rising order. A launch encodes each from a
// plait_tensor_map.
typedef struct tensor_map_slots {
    uint8_t count, slots[CUDA_MAX_TENSOR_MAPS];
} tensor_map_slots;

typedef struct cuda_code_info {
    // Emitted code is a function called EMIT_ENTRY_NAME whose parameters, laid end to end, are an ir_arguments. The
    // others have the kernel's own name, and a parameter for each slot.
    cuda_origin origin;
    // Thread coarsening: block b runs this many neighbouring workgroups on x, from (first[0] + b) times this number. So
    // launch exactly groups[0] / groups_per_block blocks on x in all, rounded up.
    uint32_t groups_per_block;
    uint32_t dynamic_shared_bytes; // to give each launch
    // The code waits for the kernels before it by itself, so programmatic dependent launch (PDL) may start it before
    // they end. All emitted code does, so that one binary serves launches with PDL and without.
    bool allows_dependent_launch;
    bool has_loops; // of emitted code: some are left after unrolling, or it calls functions
    tensor_map_slots maps;
} cuda_code_info;

typedef struct cuda_options {
    uint64_t max_workgroup_bytes; // of the GPU
    bool serves_every_launch;     // the code makes no assumptions; see emitted.h
} cuda_options;

// A __global__ function whose blocks have the workgroup's size.
emitted emit_cuda_with(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                       cuda_options options);
// The same where no device is at hand: for Hopper's shared memory, and free to make the assumptions of emitted.h.
emitted emit_cuda(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature);

// The kernel as a __device__ function for a larger one to call, as its prologue or epilogue. `namespace NAME` holds:
//
// - `void run(const arguments &, char *exchange)`. Threads past the workgroup's size, which is a row of whole warps,
//   return from it at once. It sees only local ids, and its workgroup memory is not zeroed. The kernel's last binding
//   is `exchange`, the memory through which the two pass elements, and the binding before it is passed by value.
// - `arguments`: an ir_argument for each of the other bindings, by number, and then that value, padded to 16 bytes.
// - `void prefetch(const arguments &, unsigned element, unsigned least_length)`. For each array that the kernel reads
//   and that has at least `least_length` elements, it brings that element into the L2 cache. It is safe at any time.
const char *emit_cuda_function(struct arena *arena, const ir_kernel *kernel, const char *name);

#endif
