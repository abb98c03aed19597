// Loop versioning for indices that the kernel clamps itself, as an image filter does at the edges. Such an index has an
// upper bound that is known before a whole nest of loops, so one test there serves every iteration.
//
//     loop { load a[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)] if in range }
//     ->  if (h - 1) * w + (w - 1) < length { loop { load a[...] } } else { as before }
#include <string.h>

#include "compiler/passes/induction.h"
#include "compiler/passes/passes.h"

enum { MAX_SIZE = 512, MAX_DEPTH = 6, MAX_GROWTH = 4096 };
enum { SIZE_FOR_CHECK = 64 }; // a check is not worth removing from more instructions than this

typedef struct versioner {
    rewriter base;
    bool *is_covered; // by the id of a comparison
    ir_inst_list checks;
    bool is_inside, is_unchecked; // of a nest that is being written
    int64_t budget;

    ir_iteration before; // the point where the test is made
    ir_value *fits;      // the test so far
} versioner;

// Finding the checks

// The invariant operand of the instruction that defines a value, if that has this op; or NULL.
static const ir_value *limit_of(const ir_inst *loop, const ir_value *value, ir_op op, const ir_value **out_other) {
    const ir_inst *inst = ir_defined_by(value, op);
    for (int side = 1; inst && side >= 0; side--) {
        *out_other = inst->operands[!side];
        if (ir_is_invariant(loop, inst->operands[side])) return inst->operands[side];
    }
    return NULL;
}

// A value is at most the greater of these two, and is not negative unless one of them is. `low` may be NULL.
typedef struct clamp {
    const ir_value *low, *high;
} clamp;

static clamp clamp_of(const ir_inst *loop, const ir_value *value) {
    const ir_value *inner = NULL, *unused = NULL;
    clamp found = {.high = limit_of(loop, value, IR_AND, &inner)};
    if (found.high && ir_is_constant(found.high))
        found.high = NULL; // that unpacks a field, and says little of the array
    if (!found.high && value->type == PLAIT_U32) found.high = limit_of(loop, value, IR_MIN, &inner);
    if (found.high || value->type != PLAIT_I32) return found;
    if ((found.high = limit_of(loop, value, IR_MIN, &inner))) {
        found.low = limit_of(loop, inner, IR_MAX, &unused);
    } else if ((found.low = limit_of(loop, value, IR_MAX, &inner))) {
        found.high = limit_of(loop, inner, IR_MIN, &unused);
    }
    return found.low ? found : (clamp){0};
}

// Sums and products of clamps and invariants. A negative constant would always fail the test.
static bool is_bounded(const ir_inst *loop, const ir_value *value, int depth) {
    if (ir_is_constant(value)) return value->bits <= INT32_MAX;
    if (value->type != PLAIT_U32 && value->type != PLAIT_I32) return false;
    if (ir_is_invariant(loop, value) || clamp_of(loop, value).high) return true;
    const ir_inst *inst = value->definition;
    if (depth == 0 || (inst->op != IR_ADD && inst->op != IR_MUL && inst->op != IR_BITCAST)) return false;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (!is_bounded(loop, inst->operands[i], depth - 1)) return false;
    return true;
}

static void cover_condition(versioner *pass, const ir_inst *loop, const ir_value *condition, int depth) {
    const ir_inst *inst = condition->definition;
    if (!inst || inst->id < loop->id || depth == 0 || pass->is_covered[inst->id]) return;
    for (uint32_t i = 0; inst->op == IR_AND && i < 2; i++) cover_condition(pass, loop, inst->operands[i], depth - 1);
    if (inst->op != IR_LT || inst->operands[0]->type != PLAIT_U32 || !ir_is_invariant(loop, inst->operands[1]) ||
        ir_is_invariant(loop, inst->operands[0]) || !is_bounded(loop, inst->operands[0], MAX_DEPTH))
        return;
    pass->is_covered[inst->id] = true;
    LIST_PUSH(pass->base.scratch, &pass->checks, inst);
}

// False if invocations do anything together there, since they might take different versions.
static bool cover_region(versioner *pass, const ir_inst *loop, const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == IR_BARRIER || ir_synchronises_subgroup(inst)) return false;
        if (ir_op_is_access(inst->op)) cover_condition(pass, loop, inst->operands[0], MAX_DEPTH);
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (!cover_region(pass, loop, &inst->construct->regions[i])) return false;
    }
    return true;
}

// Writing the test

static ir_value *widened(versioner *pass, const ir_value *invariant) {
    return ir_convert(&pass->base.out, PLAIT_U64, ir_predict_u32(&pass->before, invariant));
}

static void require_below(versioner *pass, ir_value *value, ir_value *bound) {
    ir_builder *out = &pass->base.out;
    pass->fits = ir_binary(out, IR_AND, pass->fits, ir_binary(out, IR_LT, value, bound));
}

// As a u64. The test fails unless it and its parts are below 2^31, so that none is negative and nothing wraps.
static ir_value *upper_bound(versioner *pass, const ir_value *value) {
    ir_builder *out = &pass->base.out;
    const ir_inst *loop = pass->before.loop, *inst = value->definition;
    clamp limits = ir_is_constant(value) ? (clamp){0} : clamp_of(loop, value);
    ir_value *most = NULL;
    if (ir_is_invariant(loop, value)) {
        most = widened(pass, value);
    } else if (limits.high) {
        most = widened(pass, limits.high);
        if (limits.low) most = ir_binary(out, IR_MAX, most, widened(pass, limits.low));
    } else {
        most = upper_bound(pass, inst->operands[0]);
        if (inst->op == IR_BITCAST) return most;
        most = ir_binary(out, inst->op, most, upper_bound(pass, inst->operands[1]));
    }
    require_below(pass, most, ir_constant(out, PLAIT_U64, UINT64_C(1) << 31));
    return most;
}

static ir_value *all_fit(versioner *pass, const ir_inst *loop) {
    pass->before = ir_first_iteration(&pass->base, loop);
    pass->fits = ir_bool(&pass->base.out, true);
    for (size_t i = 0; i < pass->checks.count; i++) {
        ir_value *most = upper_bound(pass, pass->checks.items[i]->operands[0]);
        require_below(pass, most, widened(pass, pass->checks.items[i]->operands[1]));
    }
    return pass->fits;
}

// Writing the nests

static bool is_worth_versioning(versioner *pass, const ir_inst *loop) {
    uint32_t size = ir_last_id(loop) - loop->id;
    if (size > MAX_SIZE || size > pass->budget || !ir_loop_latch(loop)) return false;
    pass->checks.count = 0;
    if (!cover_region(pass, loop, loop->construct->regions) || pass->checks.count * SIZE_FOR_CHECK < size) {
        memset(&pass->is_covered[loop->id], 0, size);
        return false;
    }
    pass->budget -= size;
    return true;
}

static void write_unchecked(rewriter *base, const ir_inst *loop) {
    versioner *pass = (versioner *)base;
    pass->is_unchecked = true;
    rewrite_copy(base, loop);
    pass->is_unchecked = false;
}

static void visit(rewriter *base, const ir_inst *inst) {
    versioner *pass = (versioner *)base;
    if (inst->op == IR_LOOP && !pass->is_inside && is_worth_versioning(pass, inst)) {
        pass->is_inside = true;
        rewrite_with_fallback(base, inst, all_fit(pass, inst), write_unchecked);
        pass->is_inside = false;
    } else if (pass->is_unchecked && pass->is_covered[inst->id]) {
        base->values[inst->results->id] = ir_bool(&base->out, true);
    } else {
        rewrite_copy(base, inst);
    }
}

const ir_kernel *ir_version_nests(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    versioner pass = {.base = rewrite_begin(arena, scratch, kernel, visit),
                      .is_covered = ARENA_NEW(scratch, bool, kernel->inst_count),
                      .budget = MAX_GROWTH};
    const ir_kernel *result = rewrite_kernel(&pass.base, kernel);
    return pass.budget < MAX_GROWTH ? result : kernel;
}
