// A kernel's signature: what it does with each binding, how much memory it needs, and the layout of the one packed
// struct of arguments that every back end's launch takes. The runtime reads it to bind a dispatch, and to decide
// whether a binding can stay in host memory or share a buffer with another. The emitters read it for offsets.
#ifndef PLAIT_COMPILER_IR_SIGNATURE_H
#define PLAIT_COMPILER_IR_SIGNATURE_H

#include "compiler/ir/ir.h"

enum {
    IR_MAX_BINDINGS = 128,                             // that one kernel uses
    IR_MAX_VALUE_SIZE = PLAIT_MAX_INLINE_UNIFORM_SIZE, // of a uniform that can be passed by value
    IR_MAX_ARGUMENTS_SIZE = 4096,                      // the least that any CUDA device takes
};

typedef struct ir_argument {
    uint64_t address; // 0 for a uniform whose bytes are at its slot's value_offset; anything where `length` is 0
    uint32_t length;  // elements bound to the runtime-sized array, if the type has one
    uint32_t unused;
} ir_argument;

// A launch's arguments: this head, an ir_argument for each slot, then the uniforms' values. Aligned to 16 bytes.
typedef struct ir_arguments {
    uint32_t groups[3]; // the grid that the caller asked for; none is 0
    uint32_t first[3];  // the id of this launch's first workgroup, where a back end splits the grid; else 0
    uint32_t unused[2];
    ir_argument slots[];
} ir_arguments;

// A binding that the kernel uses.
typedef struct ir_slot {
    const ir_variable *variable;
    uint32_t value_offset; // of a uniform's bytes in the arguments, or 0 if it cannot be passed by value
    // An invocation touches it only outside loops and functions, and never atomically: it may as well stay in host
    // memory.
    bool streamed;
    // It is an array, of which an invocation touches only the element at its global x id, outside loops and functions.
    bool own_element;
    uint32_t reads_end;   // 1 more than the id of the last instruction that reads it, or 0
    uint32_t first_write; // the id of the first that writes it, or UINT32_MAX
} ir_slot;

typedef struct ir_signature {
    uint32_t workgroup_size[3];
    ir_slot *slots;     // ordered by group and number
    const ir_slot *log; // among them, where the kernel calls printf
    uint32_t slot_count;
    uint32_t arguments_size;  // a multiple of 16
    uint64_t workgroup_bytes; // of the variables that the kernel uses, laid out one after another
    uint64_t private_bytes;   // likewise, for one invocation
    uint32_t scalar_types;    // 1 << plait_scalar for each value's type, and each accessed storage-only type
    bool has_atomics, has_barriers, has_subgroups;
    // By variable index: a binding's slot, or another variable's offset within the bytes of its space.
    uint64_t *locations;
} ir_signature;

// Abandons with PLAIT_ERROR_LIMIT past IR_MAX_BINDINGS, or where an i32 cannot count the workgroup's invocations or the
// bytes of an address space. It points into the kernel's variables, and not into its code.
const ir_signature *ir_signature_create(struct arena *arena, const ir_kernel *kernel);

// Whether a read-only slot and a written one may be bound at one address with no copy, in a grid whose y and z are 1.
bool ir_slots_work_in_place(const ir_slot *read, const ir_slot *written);

// Whether a dispatch may bind the slot at the address of another, where one of the two is written.
bool ir_slot_may_alias(const ir_signature *signature, const ir_slot *slot);

// NULL unless the variable is a binding.
static inline const ir_slot *ir_slot_of(const ir_signature *signature, const ir_variable *variable) {
    return ir_is_binding(variable) ? &signature->slots[signature->locations[variable->index]] : NULL;
}

#endif
