// The compiler's entry: a source and a target in, an executable out. It needs no device.
//
//     front half: WGSL or a builder -> IR -> passes -> emitted text
//     back half:  emitted text -> the disk cache, or else the external compiler or the driver -> binary
//
// A format stops where its device takes over: an interpreter gets the IR before any pass. The back half takes nearly
// all the time, so it can be run apart: later, on another thread, or never.
#ifndef PLAIT_COMPILER_COMPILE_H
#define PLAIT_COMPILER_COMPILE_H

#include "compiler/emit/native.h"
#include "compiler/ir/default_grid.h"
#include "compiler/target.h"
#include "compiler/toolchain/disk_cache.h"
#include "plait/kernel.h"

// A compiled kernel: its bytes, and the reflection that says how to launch it.
typedef struct executable {
    executable_format format;
    const void *bytes; // NULL for the formats that are IR. For SPIR-V, the driver's own binary, if that was cached
    size_t size;
    const void *code_info; // for the back end alone; see `info` in emit/emitted.h

    // For the formats that have a binary, until the back half has made it. Its source is in `text_arena`.
    emitted text;
    struct arena *text_arena;

    const ir_kernel *kernel; // of a native kernel, only its bindings
    const ir_signature *signature;
    const native_source *native;   // or NULL
    plait_kernel_info info;        // what a caller may know
    ir_default_grid *default_grid; // NULL only with info.needs_grid

    bool is_from_cache;
} executable;

// What can be made of a kernel that has been compiled.
typedef enum kernel_variant {
    VARIANT_INDIRECT, // it reads its grid from a buffer
    VARIANT_GENERAL,  // it assumes nothing of its bindings; see emit/emitted.h
    VARIANT_COUNT,
} kernel_variant;

// What to compile. Give one of the four kinds of source.
typedef struct compiler_input {
    const char *name; // for messages

    const plait_kernel_desc *source; // one that has passed source_prepare()
    // These two make a fused kernel. They are called inside attempt(), and only when the work is needed. The IR must be
    // ready for an emitter, since no pass runs on it.
    const ir_kernel *(*make_ir)(struct arena *arena, const void *context);
    matmul_fusion (*make_native_fusion)(struct arena *arena, const void *context);
    const void *context;
    // An executable's kernel, of which to make that variant.
    const ir_kernel *variant_of;
    kernel_variant variant;
} compiler_input;

typedef struct compile_options {
    disk_cache *cache; // or NULL
    // Optional: loads the executable on a device. Only a binary that loads is cached, and a cached one that does not is
    // passed over. The bytes are then only lent for the call, and the result has none.
    plait_status (*load)(void *context, const executable *code);
    void *context;
    // Optional, where the driver is the compiler: after a `load` with no bytes, what the driver made of the text, from
    // host_allocate(); or NULL. It is cached, and is a later load's bytes.
    void *(*take_binary)(void *context, size_t *out_size);
} compile_options;

// These are safe from several threads at once, for different executables. An error names the input.

// Gives all of the executable but its bytes, and borrows nothing. What it points to is in `arena`, which the caller
// releases, after a failure too.
plait_status compile_front_half(struct arena *arena, const compiler_input *input, const compiler_target *target,
                                executable *out_code);

// Obtains the binary, and once that is loaded frees the text. After a failure it may be called again. Other threads may
// use the executable's kernel, its reflection and the front half's arena meanwhile.
plait_status compile_back_half(executable *code, const char *name, const compiler_target *target,
                               const compile_options *options);

// Whether a successful front half shows that the source is sound for the target. It does not where an external compiler
// is the first to read the source, or where the back end translates the IR itself.
static inline bool front_half_checks_all(const executable *code) {
    return code->text_arena && !code->native;
}

#endif
