// What the loop passes know of a loop: its induction variables, and the values that can be computed for any iteration
// from those alone, ahead of it or behind. A loop here has a latch; see ir_loop_latch().
#ifndef PLAIT_COMPILER_PASSES_INDUCTION_H
#define PLAIT_COMPILER_PASSES_INDUCTION_H

#include "base/map.h"
#include "compiler/passes/rewrite.h"

static inline bool ir_is_defined_before(const ir_inst *loop, const ir_value *value) {
    return ir_is_constant(value) || value->definition->id < loop->id;
}

// A load that gives the same wherever it stands. Before ir_guard() it may be speculated too, since an index out of
// range is harmless. After that, it may have lost its check to an if around it.
static inline bool ir_loads_constant_memory(const ir_inst *inst) {
    return inst->op == IR_LOAD && ir_is_global(inst->variable) && !inst->variable->written;
}

// Such a load whose address is always the same and in range, so that any pass may speculate it.
static inline bool ir_is_fixed_load(const ir_inst *inst) {
    uint64_t offset;
    return ir_loads_constant_memory(inst) &&
           ir_classify_path(inst->variable, inst->operands, inst->immediate, &offset) == IR_PATH_FIXED;
}

// It is defined before the loop, or is a short computation from such values and fixed loads.
bool ir_is_invariant(const ir_inst *loop, const ir_value *value);

// What each iteration adds to a 32-bit integer parameter, or subtracts from it.
typedef struct ir_step {
    const ir_value *size; // an invariant, or NULL if the value is no such parameter
    bool subtracts;
} ir_step;

ir_step ir_find_step(const ir_inst *loop, const ir_value *parameter);

// Past `exit_test`, the counter has not passed the bound, which is invariant.
typedef struct ir_induction {
    const ir_inst *exit_test;
    bool passing;                    // the value of its condition with which the loop goes on
    bool is_whole_test;              // that condition is nothing but the comparison
    const ir_region *right_side;     // of an && or an || in that condition, which runs only within the bound; or NULL
    const ir_value *counter, *bound; // the counter is a parameter, or one plus a constant
    bool descends;                   // it must stay above the bound, and not below
    bool is_inclusive;               // it may equal the bound
    ir_step step;
    uint32_t stride; // towards the bound, where the step is a constant; otherwise 0
} ir_induction;

// Finds the first exit test of that form.
bool ir_find_induction(const ir_inst *loop, ir_induction *out_induction);

// Whether an iteration computes so long for each word that it loads, as an n-body kernel does, that starting those
// loads early would cost more than the wait for them.
bool ir_dwarfs_its_loads(const ir_inst *loop, uint64_t words);

// Whether a value can be predicted: it follows from values that are defined before the loop and from parameters that
// have a step, by pure ops, loads of constant memory and ifs that only choose between such values. `heights` is the
// analysis's memory, by value id. It starts as zeros, and may serve all the loops of a kernel.
bool ir_is_predictable(uint8_t *heights, const ir_inst *loop, const ir_value *value);

// One iteration of a loop that a pass is rewriting.
typedef struct ir_iteration {
    rewriter *base;
    const ir_inst *loop;
    ir_value **parameters; // its values of them, in the new code; NULL for those that have no step
    map predicted;
} ir_iteration;

// The first is for a point before the loop, and the second for one inside it.
ir_iteration ir_first_iteration(rewriter *base, const ir_inst *loop);
ir_iteration ir_current_iteration(rewriter *base, const ir_inst *loop);
ir_iteration ir_later_iteration(ir_iteration *from, uint32_t distance);

// Emits the computation of a predictable value for that iteration, whether or not the loop runs it. What is emitted is
// used again, so all the calls for one iteration must be made in one region.
ir_value *ir_predict(ir_iteration *when, const ir_value *value);

// The same, with its bits as a u32.
static inline ir_value *ir_predict_u32(ir_iteration *when, const ir_value *value) {
    return ir_bitcast(&when->base->out, PLAIT_U32, ir_predict(when, value));
}

// The condition of an access that stands in some ifs: each of those has a link, the innermost first.
typedef struct ir_branch_path {
    const ir_value *condition;
    bool holds;
    const struct ir_branch_path *outer;
} ir_branch_path;

// An access's operands for that iteration, but for its data. Its condition then includes those of the path.
ir_value **ir_predict_operands(ir_iteration *when, const ir_inst *access, const ir_branch_path *path);
// Emits such a load, and returns the first of its results.
ir_value *ir_predict_load(ir_iteration *when, const ir_inst *load, const ir_branch_path *path);

// An if whose arms both run to their ends.
static inline bool ir_is_plain_if(const ir_inst *inst) {
    return inst->op == IR_IF && ir_falls_through(inst, 0) && ir_falls_through(inst, 1) && !ir_has_inner_breaks(inst);
}

#endif
