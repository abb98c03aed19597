// The emitter of WGSL, for the webgpu back end. plait prints its own IR as WGSL again, and does not pass the user's
// source on, so that wgpu's choices and bugs never decide an answer.
//
// Every variable becomes a flat array of words. A buffer is bound whole; a binding's offset and length, small uniforms
// and the first workgroup of a split grid are passed as argument words. So WebGPU's rules for layout, alignment and
// empty bindings never apply to the user's types, and a bind group depends only on which buffers it names.
#ifndef PLAIT_COMPILER_EMIT_WGSL_WGSL_H
#define PLAIT_COMPILER_EMIT_WGSL_WGSL_H

#include "compiler/emit/emitted.h"

// The least size that WebGPU lets a subgroup have, so that subgroup matrices on this many lanes run on any device with
// subgroups.
enum { WGSL_LEAST_SUBGROUP_SIZE = 4 };

#define WGSL_ENABLE_SUBGROUPS "enable subgroups;\n"

// Binding numbers, all in group 0.
enum { WGSL_ARGUMENTS_BINDING, WGSL_FAULT_BINDING, WGSL_FIRST_BUFFER_BINDING };

// A placement says how a slot reaches the kernel. A number below these names the written slot that it aliases.
enum {
    WGSL_APART = IR_MAX_BINDINGS, // in a buffer, with the access that it needs
    WGSL_WRITABLE,                // read-only, but declared writable, since another slot writes the same buffer
    WGSL_BY_VALUE,
};

typedef struct wgsl_options {
    const uint8_t *placements;    // one for each slot; by default apart, or by value where the slot has room
    uint32_t push_constant_bytes; // that the device offers
    // wgpu will add none of its own checks: no clamp on each index, and no counter in each loop. The driver must keep
    // accesses to buffers inside them.
    bool is_trusted;
    bool has_int64;
    bool has_float_atomics; // in buffers
    bool enables_subgroups; // by WGSL_ENABLE_SUBGROUPS
    bool is_lavapipe;       // Mesa's CPU driver, which ignores conditions that nest too deeply
    bool is_old_lavapipe;   // which ends long loops early, and whose asin() and acos() are rough
} wgsl_options;

// The shader's next word of arguments is the u32 at `offset` in an ir_arguments, shifted right by up to 32. Of an
// address it takes the low half, which must be the offset within the buffer.
typedef struct wgsl_word {
    uint16_t offset, shift;
} wgsl_word;

typedef struct wgsl_buffer {
    uint8_t slot;
    bool writable;
} wgsl_buffer;

typedef struct wgsl_interface {
    LIST(wgsl_buffer) buffers; // from WGSL_FIRST_BUFFER_BINDING on
    LIST(wgsl_word) words;     // a multiple of four
    bool pushed;               // the words are push constants, and not a uniform at WGSL_ARGUMENTS_BINDING
    bool is_trusted;           // as in the options
    bool checks_loops;         // the word at WGSL_FAULT_BINDING becomes 1 if the driver ended a loop early
    uint32_t groups_per_block; // thread coarsening: each launched workgroup runs this many of the kernel's on x
} wgsl_interface;

// Both take the result of ir_simplify() and its signature, and are called inside attempt(). They abandon with
// PLAIT_ERROR_UNSUPPORTED for an op that WGSL has no way to compute.

// The text is in `text_memory`, so that it can go before the interface does.
emitted emit_wgsl_variant(struct arena *arena, struct arena *text_memory, const ir_kernel *kernel,
                          const ir_signature *signature, const wgsl_options *options, wgsl_interface *out_interface);

// With the default options, which is standard WGSL unless the kernel has 64-bit types or subgroups.
emitted emit_wgsl(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature);

void wgsl_default_placements(const ir_signature *signature, uint8_t *out_placements);

// WGSL has atomics only in what may be written.
static inline bool wgsl_is_writable(const ir_variable *binding) {
    return binding->written || binding->atomic;
}

#endif
