// Helpers for reading finished IR: listing its instructions, and matching the patterns that passes, analyses and
// emitters look for, such as a loop's latch or an early exit.
#ifndef PLAIT_COMPILER_IR_WALK_H
#define PLAIT_COMPILER_IR_WALK_H

#include "compiler/ir/ir.h"

typedef LIST(const ir_inst *) ir_inst_list;

// Every instruction, the functions' and nested ones too, by rising id.
ir_inst_list ir_list_instructions(struct arena *arena, const ir_kernel *kernel);

// The instructions that the kernel would have with every call inlined. It saturates at IR_HUGE_SIZE.
uint64_t ir_inlined_size(struct arena *scratch, const ir_kernel *kernel);

// For a driver that inlines every call, and would exhaust the host's memory: abandons past IR_MAX_INSTRUCTIONS.
void ir_require_inlinable(struct arena *scratch, const ir_kernel *kernel);

// The id of the last instruction inside a construct; any other instruction's own.
static inline uint32_t ir_last_id(const ir_inst *inst) {
    return ir_is_construct(inst) ? inst->construct->regions[ir_region_count(inst) - 1].last->id : inst->id;
}

// Whether the instruction is a function or stands in one.
static inline bool ir_is_in_function(const ir_kernel *kernel, const ir_inst *inst) {
    return inst->id < kernel->body.first->id;
}

// Whether the construct's region runs off its end, to what follows the construct.
static inline bool ir_falls_through(const ir_inst *construct, uint32_t region) {
    const ir_inst *last = construct->construct->regions[region].last;
    return last->op == IR_BREAK && last->target == construct;
}

// Whether anything breaks to the construct, other than by running off a region's end.
static inline bool ir_has_inner_breaks(const ir_inst *construct) {
    uint32_t at_ends = 0;
    for (uint32_t i = 0; i < ir_region_count(construct); i++) at_ends += ir_falls_through(construct, i);
    return construct->immediate > at_ends;
}

// Whether this is an early exit: an if of which exactly one arm falls through, as in `if i >= n { break; }`.
// `out_passing` gets the value of the condition with which control goes on.
static inline bool ir_is_early_exit(const ir_inst *inst, bool *out_passing) {
    if (inst->op != IR_IF || ir_has_inner_breaks(inst)) return false;
    *out_passing = ir_falls_through(inst, 0);
    return ir_falls_through(inst, 0) != ir_falls_through(inst, 1);
}

// A loop's only continue, if that is the last thing in its region; otherwise NULL.
static inline const ir_inst *ir_loop_latch(const ir_inst *loop) {
    const ir_inst *last = loop->construct->regions[0].last;
    return loop->construct->continue_count == 1 && last->op == IR_CONTINUE && last->target == loop ? last : NULL;
}

// Whether a loop's body has a construct other than one exit test.
static inline bool ir_loop_branches(const ir_inst *loop) {
    const ir_region *body = &loop->construct->regions[0];
    uint32_t constructs = 0;
    for (const ir_inst *inst = body->first; inst != body->last; inst = inst->next) constructs += ir_is_construct(inst);
    return constructs > 1;
}

// The values that receive the instruction's operands, as phi nodes would: a loop's parameters as it starts or
// continues, a function's at a call, and a construct's results at a break. NULL for any other instruction.
static inline const ir_value *ir_receivers(const ir_inst *inst) {
    switch (inst->op) {
    case IR_LOOP: return inst->construct->parameters;
    case IR_CALL:
    case IR_CONTINUE: return inst->target->construct->parameters;
    case IR_BREAK: return inst->target->results;
    default: return NULL;
    }
}

// The value's position among the parameters of the loop that defines it, or -1 if it is no parameter.
static inline int64_t ir_parameter_index(const ir_value *value) {
    const ir_inst *loop = value->definition;
    if (!loop || loop->op != IR_LOOP || loop->operand_count == 0) return -1;
    int64_t index = (int64_t)value->id - loop->construct->parameters[0].id;
    return index >= 0 && index < loop->operand_count ? index : -1;
}

// The instruction that defines the value, if it has that op; otherwise NULL.
static inline const ir_inst *ir_defined_by(const ir_value *value, ir_op op) {
    return value->definition && value->definition->op == op ? value->definition : NULL;
}

// Whether two values of one type are one value, or equal constants.
static inline bool ir_is_same(const ir_value *a, const ir_value *b) {
    return a == b || (ir_is_constant(a) && ir_is_constant(b) && a->bits == b->bits);
}

static inline bool ir_is_global_x(const ir_value *index) {
    const ir_inst *cast = ir_defined_by(index, IR_BITCAST) ? index->definition : ir_defined_by(index, IR_CONVERT);
    const ir_inst *id = ir_defined_by(cast ? cast->operands[0] : index, IR_GLOBAL_ID);
    return id && id->immediate == 0;
}

// Returns `inst->next`. Instructions are allocated in order, so it also prefetches further on in the arena, which keeps
// a walk over a kernel that outgrows the cache from stalling at each one.
static inline const ir_inst *ir_next(const ir_inst *inst) {
    enum { AHEAD = 1536, CACHE_LINE = 64 };
    __builtin_prefetch((const void *)((uintptr_t)inst + AHEAD));
    __builtin_prefetch((const void *)((uintptr_t)inst + AHEAD + CACHE_LINE));
    return inst->next;
}

typedef enum ir_path_kind {
    IR_PATH_VARYING,     // it has an index, a bound or a condition that is known only at run time
    IR_PATH_FIXED,       // always at one offset
    IR_PATH_OUT_OF_RANGE // never touches memory
} ir_path_kind;

// Looks at an access to `variable` with these operands, and gives a fixed one's offset in bytes.
ir_path_kind ir_classify_path(const ir_variable *variable, ir_value *const *operands, uint32_t depth,
                              uint64_t *out_offset);

#endif
