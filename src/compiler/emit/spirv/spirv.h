// The emitter of SPIR-V 1.5, for Vulkan 1.2 and later. A module has one compute entry point, EMIT_ENTRY_NAME, and no
// descriptors: it reaches buffers by their device addresses, which it takes from a launch's ir_arguments.
//
// Push constants are few, so they hold only the words of the arguments that the kernel reads. Where those do not fit,
// or are indexed at run time, the module reads them from a copy of the arguments in memory.
#ifndef PLAIT_COMPILER_EMIT_SPIRV_SPIRV_H
#define PLAIT_COMPILER_EMIT_SPIRV_SPIRV_H

#include "compiler/emit/emitted.h"
#include "compiler/target.h"

enum { SPIRV_MAX_PUSHED_WORDS = 64 };

// What a push constant may hold besides a word of the arguments. Each is the low half of an address that is a multiple
// of 16, and the next number stands for its high half.
enum {
    SPIRV_PUSH_ARGUMENTS = IR_MAX_ARGUMENTS_SIZE / 4, // of a copy of the launch's arguments
    SPIRV_PUSH_TABLES = SPIRV_PUSH_ARGUMENTS + 2,     // of the module's tables
};

typedef struct spirv_code_info {
    // The emitted bytes are a module of this size, and then its constant tables, if any, for the device's own memory.
    uint32_t module_size;
    // Thread coarsening: Vulkan's workgroup g runs this many of the caller's on x, from (first[0] + g) times this
    // number. So dispatch exactly groups[0] / groups_per_block on x in all, rounded up. The module adds `first` to its
    // workgroup's id itself, and reads the grid's size from `groups`.
    uint32_t groups_per_block;
    // For each word of the push constants, from offset 0: the index of a word of the arguments, or a SPIRV_PUSH_ value.
    uint16_t pushed[SPIRV_MAX_PUSHED_WORDS];
    uint32_t pushed_count;
    bool reads_argument_memory; // SPIRV_PUSH_ARGUMENTS is among them
    bool needs_subgroup_size;   // the pipeline must have the target's, if that is not 0
    bool needs_full_subgroups;
} spirv_code_info;

// The result's source is bytes and not text. With `serves_every_launch` it makes none of emitted.h's assumptions.
emitted emit_spirv(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                   const compiler_target *target, bool serves_every_launch);

// A module that tells how many elements a lane holds of each of the target's cooperative matrices. Its launch's first
// slot gets a u32 for each product's left, right and result.
emitted emit_spirv_matrix_probe(struct arena *arena, const compiler_target *target);

// The target where no device is at hand: the least limits that Vulkan allows, and common features of 1.2 itself.
void spirv_describe_common_device(compiler_target *target);

#endif
