// Merges accesses to neighbouring words of storage into accesses of 8 or 16 bytes, such as those to the members of one
// struct, or to a[4 * i] and the three elements after it. A GPU's compiler cannot, since it does not know how the
// binding is aligned. Here the code may assume that; see `assumptions` in emitted.h.
#ifndef PLAIT_COMPILER_EMIT_MERGE_H
#define PLAIT_COMPILER_EMIT_MERGE_H

#include "compiler/emit/emitted.h"

// Loads, or stores, of one aligned window, which are made as one.
typedef struct merged_access {
    const ir_inst *members[IR_MAX_COMPONENTS]; // they have one condition
    uint32_t count;
    const ir_value *values[IR_MAX_COMPONENTS]; // for each word of the window; a load may leave some out
    uint32_t words;
    int32_t start; // of the window, in bytes from the first member
} merged_access;

// Gives each access's group or NULL, by instruction id. It adds to `assumptions`, or makes none if that is NULL.
// NVRTC merges the accesses to workgroup memory itself. For a compiler that does not, this can too: four words at a
// time, in arrays of scalars.
const merged_access *const *merge_accesses(struct arena *scratch, const ir_kernel *kernel,
                                           const ir_signature *signature, uint8_t *assumptions, bool in_workgroup_too);

// A group is made where its first load or its last store stands.
static inline bool merged_stands_at(const merged_access *group, const ir_inst *access) {
    return access == group->members[access->op == IR_LOAD ? 0 : group->count - 1];
}

#endif
