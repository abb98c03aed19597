// A counter is a loop's parameter that changes by a constant. This follows each exit's condition back to its
// comparisons, and checks that the counters in them bring the exit nearer.
#include "compiler/emit/irregular_counters.h"

#include <math.h>

#include "compiler/ir/evaluate.h"
#include "compiler/passes/induction.h"

enum { MAX_NESTING = 3, MAX_DEPTH = 4 }; // of the jumps that are looked at, and of expressions

typedef struct loop_analysis {
    const ir_inst *loop;
    double *steps; // by parameter; 0 for one that is no counter
    bool *is_irregular;
} loop_analysis;

static double number_of(const ir_value *constant) {
    if (ir_scalar_is(constant->type, IR_CLASS_FLOAT)) return ir_bits_to_float(constant->type, constant->bits);
    return (double)ir_bits_to_signed(ir_scalar_width(constant->type) == 64 ? PLAIT_I64 : PLAIT_I32, constant->bits);
}

// How much the value grows in each iteration, given the counters' steps. What depends on no counter counts as fixed.
// With `marks`, the counters in it become irregular.
static double slope_of(const loop_analysis *job, const ir_value *value, int depth, bool marks) {
    const ir_inst *inst = value->definition;
    if (inst == job->loop) {
        int64_t index = ir_parameter_index(value);
        job->is_irregular[index] |= marks && job->steps[index] != 0;
        return job->steps[index];
    }
    if (ir_is_defined_before(job->loop, value) || !depth || !ir_op_is_pure(inst->op)) return 0;
    double first = slope_of(job, inst->operands[0], depth - 1, marks);
    if (inst->op == IR_BITCAST || inst->op == IR_CONVERT) return first;
    if (inst->op == IR_NEG || inst->op == IR_NOT) return -first;
    if (inst->op == IR_ADD) return first + slope_of(job, inst->operands[1], depth - 1, marks);
    if (inst->op == IR_SUB) return first - slope_of(job, inst->operands[1], depth - 1, marks);
    if ((inst->op != IR_MUL && inst->op != IR_SHL) || !ir_is_constant(inst->operands[1])) return 0;
    return inst->op == IR_MUL ? first * number_of(inst->operands[1]) : ldexp(first, (int)inst->operands[1]->bits & 63);
}

// The loop goes on while the condition is `holds`.
static void check_condition(const loop_analysis *job, const ir_value *condition, bool holds, int depth) {
    const ir_inst *test = condition->definition;
    if (ir_is_defined_before(job->loop, condition) || !depth--) return;
    if (test->op == IR_LT || test->op == IR_LE) {
        double approach = slope_of(job, test->operands[!holds], MAX_DEPTH, false) -
                          slope_of(job, test->operands[holds], MAX_DEPTH, false);
        bool is_irregular = approach < 0 || ir_scalar_is(test->operands[0]->type, IR_CLASS_FLOAT);
        for (int side = 0; side < 2; side++) slope_of(job, test->operands[side], MAX_DEPTH, is_irregular);
    } else if (test == job->loop && ir_loop_latch(test)) { // a flag that the last iteration set
        check_condition(job, ir_loop_latch(test)->operands[ir_parameter_index(condition)], holds, depth);
    } else if (ir_is_plain_if(test)) { // an && or an || that skips its right side
        check_condition(job, test->operands[0], holds, depth);
        for (int arm = 0; arm < 2; arm++)
            check_condition(job, test->construct->regions[arm].last->operands[condition - test->results], holds, depth);
    } else if (test->op == IR_NOT || test->op == IR_AND || test->op == IR_OR) {
        for (uint32_t i = 0; i < test->operand_count; i++)
            check_condition(job, test->operands[i], holds != (test->op == IR_NOT), depth);
    }
}

static void note_steps(const loop_analysis *job, const ir_inst *next_iteration) {
    for (uint32_t i = 0; i < next_iteration->operand_count; i++) {
        const ir_inst *sum = next_iteration->operands[i]->definition;
        if (sum && (sum->op == IR_ADD || sum->op == IR_SUB) && ir_is_constant(sum->operands[1]) &&
            sum->operands[0] == &job->loop->construct->parameters[i])
            job->steps[i] = sum->op == IR_ADD ? number_of(sum->operands[1]) : -number_of(sum->operands[1]);
    }
}

static bool leaves_loop(const loop_analysis *job, const ir_inst *branch, uint32_t arm) {
    const ir_construct *parts = branch->construct;
    const ir_inst *jump = (ir_falls_through(branch, arm) ? parts->outer : &parts->regions[arm])->last;
    return jump->op == IR_RETURN || jump->target->id < job->loop->id + (jump->op == IR_BREAK);
}

static void check_exit(const loop_analysis *job, const ir_inst *branch) {
    bool leaves_if_false = leaves_loop(job, branch, 1);
    if (leaves_loop(job, branch, 0) != leaves_if_false)
        check_condition(job, branch->operands[0], leaves_if_false, MAX_DEPTH);
}

static void visit_each(const loop_analysis *job, const ir_region *region, int nesting, ir_op op,
                       void (*visit)(const loop_analysis *job, const ir_inst *inst)) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == op && (op != IR_CONTINUE || inst->target == job->loop)) visit(job, inst);
        for (uint32_t arm = 0; nesting && inst->op != IR_LOOP && arm < ir_region_count(inst); arm++)
            visit_each(job, &inst->construct->regions[arm], nesting - 1, op, visit);
    }
}

const bool *find_irregular_counters(struct arena *scratch, const ir_inst *loop) {
    loop_analysis job = {loop, ARENA_NEW(scratch, double, loop->operand_count),
                         ARENA_NEW(scratch, bool, loop->operand_count)};
    visit_each(&job, loop->construct->regions, MAX_NESTING, IR_CONTINUE, note_steps);
    visit_each(&job, loop->construct->regions, MAX_NESTING, IR_IF, check_exit);
    return job.is_irregular;
}
