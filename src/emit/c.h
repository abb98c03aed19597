// IR to the C family: CUDA C for NVRTC, and C for the system's compiler. Neither text includes a header.
#ifndef PLAIT_EMIT_C_H
#define PLAIT_EMIT_C_H

#include "ir/signature.h"

#define EMIT_ENTRY_NAME "plait_main"

typedef struct emitted {
    const char *source;
    size_t source_size;
    // CUDA: block b runs this many neighbouring workgroups on x, from (first[0] + b) times it. So in all, launch
    // exactly groups[0] / this blocks on x, rounded up.
    uint32_t groups_per_block;
    uint32_t dynamic_shared_bytes; // CUDA: to give each launch
    uint64_t scratch_bytes;        // C: what each thread needs
} emitted;

// Both take the result of ir_simplify() and its signature, and are called inside attempt().

// A __global__ function whose parameters, laid end to end, are an ir_arguments of the signature's size. Its blocks
// have the workgroup's size. Compile it with --fmad=false.
emitted emit_cuda(arena *memory, const ir_kernel *kernel, const ir_signature *signature);

// A cpu_entry. Compile it with -ffp-contract=off -fno-strict-aliasing -fno-math-errno, and link it with -lm.
emitted emit_c(arena *memory, const ir_kernel *kernel, const ir_signature *signature);

// Runs `count` workgroups, from (x, y, z) along the x axis. `scratch` is the thread's own, aligned to 64 bytes, with
// any contents. It returns early, leaving the work undone, once *cancel is not 0.
typedef void cpu_entry(const ir_arguments *arguments, void *scratch, const _Atomic int *cancel, uint32_t x, uint32_t y,
                       uint32_t z, uint32_t count);

#endif
