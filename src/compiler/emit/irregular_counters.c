// A counter is a loop's parameter that changes by a constant. This follows each exit's condition back to its
// comparisons, and checks how the counters in them move.
#include "compiler/emit/irregular_counters.h"

#include <math.h>

#include "compiler/ir/evaluate.h"
#include "compiler/passes/induction.h"
#include "compiler/passes/ranges.h"
#include "compiler/passes/uniformity.h"

enum { MAX_NESTING = 3, MAX_DEPTH = 4 }; // of the jumps that are looked at, and of expressions

typedef struct loop_analysis {
    const ir_inst *loop;
    double *steps; // by parameter; 0 for one that is no counter, and a NaN where only the driver knows it
    bool *is_irregular;
    const ir_inst *safe_exit; // the test of a counter that is known to overflow nothing, or NULL
} loop_analysis;

static double number_of(const ir_value *constant) {
    if (ir_scalar_is(constant->type, IR_CLASS_FLOAT)) return ir_bits_to_float(constant->type, constant->bits);
    return (double)ir_bits_to_signed(ir_scalar_width(constant->type) == 64 ? PLAIT_I64 : PLAIT_I32, constant->bits);
}

static void mark_counter(const loop_analysis *job, const ir_value *parameter) {
    job->is_irregular[parameter->id] |= job->steps[ir_parameter_index(parameter)] != 0;
}

// How much the value grows in each iteration, given the counters' steps. What depends on no counter counts as fixed.
// With `marks`, the counters in it become irregular.
static double slope_of(const loop_analysis *job, const ir_value *value, int depth, bool marks) {
    const ir_inst *inst = value->definition;
    if (inst == job->loop) {
        if (marks) mark_counter(job, value);
        return job->steps[ir_parameter_index(value)];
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

// A counter with such a step that wraps past its bound comes back to the same values, so that test has no trip count to
// get wrong.
static bool is_power_of_two(double step) {
    return frexp(step, &(int){0}) == 0.5;
}

static void mark_all(const loop_analysis *job) {
    for (uint32_t i = 0; i < job->loop->operand_count; i++) mark_counter(job, &job->loop->construct->parameters[i]);
}

// The loop goes on while the comparison is `holds`. Only an ordering of u32 is trusted, and only if each iteration
// closes the gap to the bound by a power of two. NVIDIA unrolls a test of equality as one of signed numbers, and range
// analysis proves nothing of 64 bits.
static void check_comparison(const loop_analysis *job, const ir_inst *test, bool holds) {
    double closing = slope_of(job, test->operands[!holds], MAX_DEPTH, false) -
                     slope_of(job, test->operands[holds], MAX_DEPTH, false);
    bool orders_u32 = test->operands[0]->type == PLAIT_U32 && (test->op == IR_LT || test->op == IR_LE);
    if (orders_u32 && (closing == 0 || is_power_of_two(closing))) return;
    for (int side = 0; side < 2; side++) slope_of(job, test->operands[side], MAX_DEPTH, true);
}

// The loop goes on while the condition is `holds`.
static void check_condition(const loop_analysis *job, const ir_value *condition, bool holds, int depth) {
    const ir_inst *test = condition->definition;
    if (ir_is_defined_before(job->loop, condition)) return;
    if (!depth--) return mark_all(job);
    if (ir_ops[test->op].rule == IR_RULE_COMPARE) {
        check_comparison(job, test, holds);
    } else if (test == job->loop && ir_loop_latch(test)) { // a flag that the last iteration set
        check_condition(job, ir_loop_latch(test)->operands[ir_parameter_index(condition)], holds, depth);
    } else if (ir_is_plain_if(test)) { // an && or an || that skips its right side
        check_condition(job, test->operands[0], holds, depth);
        for (int arm = 0; arm < 2; arm++)
            check_condition(job, test->construct->regions[arm].last->operands[condition - test->results], holds, depth);
    } else if (test->op == IR_NOT || test->op == IR_AND || test->op == IR_OR) {
        for (uint32_t i = 0; i < test->operand_count; i++)
            check_condition(job, test->operands[i], holds != (test->op == IR_NOT), depth);
    } else {
        mark_all(job); // such as an inlined function's result, through which a driver may see
    }
}

// A driver knows the size of a subgroup, and what its lanes make of constants.
static bool may_be_constant(const ir_value *value, int depth) {
    const ir_inst *inst = value->definition;
    if (!inst || (ir_op_is_subgroup_id(inst->op) && inst->op != IR_SUBGROUP_LANE)) return true;
    if (!ir_op_is_pure(inst->op) && !ir_op_is_subgroup_call(inst->op)) return false;
    for (uint32_t i = 0; depth && i < inst->operand_count; i++)
        if (!may_be_constant(inst->operands[i], depth - 1)) return false;
    return depth > 0;
}

static void note_steps(const loop_analysis *job, const ir_inst *next_iteration) {
    for (uint32_t i = 0; i < next_iteration->operand_count; i++) {
        const ir_inst *sum = next_iteration->operands[i]->definition;
        for (int side = 0; sum && side < (sum->op == IR_ADD ? 2 : sum->op == IR_SUB); side++) {
            const ir_value *step = sum->operands[!side];
            if (sum->operands[side] != &job->loop->construct->parameters[i] || !may_be_constant(step, MAX_DEPTH))
                continue;
            job->steps[i] = !ir_is_constant(step) ? NAN : sum->op == IR_ADD ? number_of(step) : -number_of(step);
        }
    }
}

static bool leaves_loop(const loop_analysis *job, const ir_inst *branch, uint32_t arm) {
    const ir_construct *parts = branch->construct;
    const ir_inst *jump = (ir_falls_through(branch, arm) ? parts->outer : &parts->regions[arm])->last;
    return jump->op == IR_RETURN || jump->target->id < job->loop->id + (jump->op == IR_BREAK);
}

static void check_exit(const loop_analysis *job, const ir_inst *branch) {
    bool leaves_if_false = leaves_loop(job, branch, 1);
    if (branch != job->safe_exit && leaves_loop(job, branch, 0) != leaves_if_false)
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

// The test of the usual `for`, if its counter's type holds the distance to the bound, and it does not wrap.
static const ir_inst *find_safe_exit(const ranges *known, const ir_inst *loop) {
    enum { MAX_BEFORE_TEST = 4 }; // instructions. After more it may be a do-while, which starts with no test
    ir_induction counted;
    if (!ir_loop_latch(loop) || !ir_find_induction(loop, &counted) || !counted.is_whole_test ||
        ir_parameter_index(counted.counter) < 0 || counted.exit_test->id - loop->id > MAX_BEFORE_TEST)
        return NULL;
    if (loop->construct->cannot_overflow) return counted.exit_test;
    if (!counted.stride) return NULL;
    range start = ranges_get(known, loop->operands[ir_parameter_index(counted.counter)]);
    range bound = ranges_get(known, counted.bound);
    int64_t overshoot = (int64_t)counted.stride - !counted.is_inclusive;
    int64_t end = counted.descends ? bound.low - overshoot : bound.high + overshoot;
    int64_t least = counted.counter->type == PLAIT_I32 ? INT32_MIN : 0;
    int64_t distance = (counted.descends ? start.high - bound.low : bound.high - start.low) + counted.is_inclusive;
    bool may_wrap = (end < least || end > least + UINT32_MAX) && !is_power_of_two(counted.stride);
    return may_wrap || distance > least + UINT32_MAX ? NULL : counted.exit_test;
}

// Whether the invocations start with the same counter, and stop at different bounds. `uniformity` is found when it is
// first needed.
static bool has_own_trip_count(struct arena *scratch, const ir_kernel *kernel, ir_uniformity *uniformity,
                               const ir_inst *loop) {
    ir_induction counted;
    if (!ir_loop_latch(loop) || !ir_find_induction(loop, &counted) || ir_is_constant(counted.bound)) return false;
    if (!uniformity->varies) *uniformity = ir_find_uniformity(scratch, kernel);
    return ir_is_uniform(uniformity, counted.counter) && !ir_is_uniform(uniformity, counted.bound);
}

static void check_private_access(const loop_analysis *job, const ir_inst *access) {
    for (uint32_t i = 0; access->variable->space == IR_SPACE_PRIVATE && i < access->immediate; i++)
        slope_of(job, ir_access_path(access)[i], MAX_DEPTH, true);
}

void mark_irregular_counters(struct arena *scratch, const ir_kernel *kernel, bool with_private_indices, bool *marked) {
    const ranges *known = ranges_create(scratch, kernel);
    ir_uniformity uniformity = {0};
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *loop = all.items[i];
        if (loop->op != IR_LOOP) continue;
        loop_analysis job = {loop, ARENA_NEW(scratch, double, loop->operand_count),
                             .safe_exit = find_safe_exit(known, loop)};
        job.is_irregular = marked;
        visit_each(&job, loop->construct->regions, MAX_NESTING, IR_CONTINUE, note_steps);
        visit_each(&job, loop->construct->regions, MAX_NESTING, IR_IF, check_exit);
        if (!with_private_indices || !has_own_trip_count(scratch, kernel, &uniformity, loop)) continue;
        visit_each(&job, loop->construct->regions, MAX_NESTING, IR_LOAD, check_private_access);
        visit_each(&job, loop->construct->regions, MAX_NESTING, IR_STORE, check_private_access);
    }
}
