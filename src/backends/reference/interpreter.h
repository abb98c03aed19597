// Running one invocation of a kernel, an instruction at a time.
#ifndef PLAIT_BACKENDS_REFERENCE_INTERPRETER_H
#define PLAIT_BACKENDS_REFERENCE_INTERPRETER_H

#include "ir/signature.h"

// What the invocations of the running workgroup share.
typedef struct reference_workgroup {
    const ir_signature *signature;
    const ir_arguments *arguments;
    const _Atomic int *cancel;
    uint32_t id[3];
    unsigned char *memory; // the workgroup variables
    uint64_t *passed;      // room for the values that one jump passes
    // Where set, it hears of each access whose condition holds and which has an index out of range.
    void (*on_bad_index)(const ir_inst *access);
} reference_workgroup;

// All the state of an invocation. Control flow is structured and has no calls, so it needs no stack.
typedef struct reference_invocation {
    const ir_inst *next; // NULL once it has returned
    const ir_inst *last; // that it came to
    uint32_t index;      // within its workgroup
    uint64_t *values;    // the bits of each, by id
    unsigned char *memory;
} reference_invocation;

static inline uint64_t value_of(const reference_invocation *self, const ir_value *value) {
    return ir_is_constant(value) ? value->bits : self->values[value->id];
}

static inline void set_result(const reference_invocation *self, const ir_inst *inst, uint32_t index, uint64_t bits) {
    self->values[inst->results[index].id] = bits;
}

typedef enum reference_stop {
    STOP_FOR_WORKGROUP, // it has returned, or has passed a barrier
    STOP_FOR_SUBGROUP,  // `last` is a subgroup call that awaits its results, or ended a round of a loop
    STOP_CANCELLED,
} reference_stop;

reference_stop reference_resume(const reference_workgroup *group, reference_invocation *self);

#endif
