// Loop versioning, for bounds checks. Where an index moves by the same amount in each iteration, its first and last
// values show whether all are in range. If so, a copy of the loop runs without those checks.
//
//     loop i < n { load a[i] if i < length }    ->    if n <= length { loop i < n { load a[i] } } else { as before }
//
// Each group of checks (check_group.h) takes one test. Arithmetic on 32 bits wraps, but if the first index plus all its
// moves, computed exactly, is in range, then so is every one between, and none has wrapped.
#include <string.h>

#include "compiler/passes/check_group.h"
#include "compiler/passes/induction.h"
#include "compiler/passes/passes.h"

enum {
    MAX_SIZE = 512, // of a loop, in instructions
    // A check is not worth removing from more instructions than the first, and the second for each further access that
    // has it.
    SIZE_FOR_CHECK = 48,
    SIZE_FOR_ACCESS = 12,
    MAX_GROUPS = 4, // each holds an address in registers
    MAX_DEPTH = 8,  // of an index's expression, and of a condition's
    MAX_GROWTH = 4096,
};

typedef struct candidate {
    const ir_inst *loop;
    ir_induction counted;
    ir_check_groups groups;
    uint32_t worth; // the size up to which removing its checks pays
    // In the new code, as u64: for each group its lowest index in the first iteration, and how far that moves.
    ir_value *starts[IR_MAX_CHECK_GROUPS], *moves[IR_MAX_CHECK_GROUPS];
    ir_value *iteration; // a u64 that counts them from 0
} candidate;

typedef struct versioner {
    rewriter base;
    ir_grouped_check *covered; // by the id of a comparison
    candidate found;
    const candidate *unchecked; // while that version of it is being written
    int64_t budget;
} versioner;

// Finding the checks

// Where the counter's step is not a constant, moves are measured by the counter, so no other parameter may take part.
static bool is_affine(const candidate *found, const ir_value *value, int depth) {
    const ir_inst *loop = found->loop, *inst = value->definition;
    if (ir_is_invariant(loop, value)) return true;
    if (inst == loop)
        return value == found->counted.counter || (found->counted.stride && ir_find_step(loop, value).size);
    bool adds = inst->op == IR_ADD || inst->op == IR_SUB;
    if (depth == 0 || !(adds || inst->op == IR_MUL || inst->op == IR_SHL || inst->op == IR_BITCAST)) return false;
    if (inst->op == IR_BITCAST) return is_affine(found, inst->operands[0], depth - 1);
    bool is_swapped = inst->op == IR_MUL && ir_is_invariant(loop, inst->operands[0]);
    return ir_scalar_is(value->type, IR_CLASS_INTEGER) && is_affine(found, inst->operands[is_swapped], depth - 1) &&
           (adds ? is_affine(found, inst->operands[1], depth - 1) : ir_is_invariant(loop, inst->operands[!is_swapped]));
}

static bool moves_evenly(const candidate *found, const ir_value *index) {
    return is_affine(found, ir_dividend_of(index, &(uint32_t){0}), MAX_DEPTH);
}

// Groups a check whose index is affine in the iteration, or a quotient of such an index. It also takes `i / 4 + 1`, the
// second word of a value that is not aligned, by checking all from `i / 4` to there.
static ir_grouped_check group_if_affine(candidate *found, const ir_inst *check) {
    const ir_value *index = check->operands[0], *bound = check->operands[1];
    if (index->type != PLAIT_U32 || !ir_is_invariant(found->loop, bound)) return (ir_grouped_check){0};
    if (moves_evenly(found, index)) return ir_group_check(&found->groups, check);
    const ir_inst *sum = ir_defined_by(index, IR_ADD);
    if (!sum || !ir_is_constant(sum->operands[1]) || !moves_evenly(found, sum->operands[0]) ||
        is_affine(found, sum->operands[0], MAX_DEPTH))
        return (ir_grouped_check){0};
    return ir_group_run(&found->groups, sum->operands[0], (uint32_t)sum->operands[1]->bits, bound);
}

static bool is_within_bound(const ir_induction *counted, const ir_inst *inst) {
    const ir_region *early = counted->right_side;
    return inst->id > ir_last_id(counted->exit_test) ||
           (early && inst->id >= early->first->id && inst->id < early->last->id);
}

static void cover_condition(versioner *pass, candidate *found, const ir_value *condition, int depth) {
    const ir_inst *inst = condition->definition;
    if (!inst || !is_within_bound(&found->counted, inst) || depth == 0) return;
    for (uint32_t i = 0; inst->op == IR_AND && i < 2; i++) cover_condition(pass, found, inst->operands[i], depth - 1);
    ir_grouped_check *own = &pass->covered[inst->id];
    if (own->group) found->worth += SIZE_FOR_ACCESS;
    if (inst->op != IR_LT || own->group) return;
    *own = group_if_affine(found, inst);
    if (own->group) found->worth += SIZE_FOR_CHECK;
}

// False for a loop that holds another, or anything that invocations do together: they might take different versions.
static bool cover_region(versioner *pass, candidate *found, const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == IR_LOOP || inst->op == IR_BARRIER || ir_synchronises_subgroup(inst)) return false;
        if (ir_op_is_access(inst->op)) cover_condition(pass, found, inst->operands[0], MAX_DEPTH);
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (!cover_region(pass, found, &inst->construct->regions[i])) return false;
    }
    return true;
}

// Writing the test

// How far an affine value moves in one iteration; or for each unit of the counter, if its step is not a constant.
static ir_value *move_of(const candidate *found, ir_iteration *first, const ir_value *value) {
    ir_builder *out = &first->base->out;
    const ir_inst *inst = value->definition;
    if (ir_is_invariant(found->loop, value)) return ir_u32(out, 0);
    if (inst == found->loop) {
        ir_step step = ir_find_step(inst, value);
        ir_value *size = found->counted.stride ? ir_predict_u32(first, step.size) : ir_u32(out, 1);
        return step.subtracts ? ir_unary(out, IR_NEG, size) : size;
    }
    bool is_swapped = inst->op == IR_MUL && ir_is_invariant(found->loop, inst->operands[0]);
    ir_value *move = move_of(found, first, inst->operands[is_swapped]);
    if (inst->op == IR_BITCAST) return move;
    bool adds = inst->op == IR_ADD || inst->op == IR_SUB;
    return ir_binary(out, inst->op, move,
                     adds ? move_of(found, first, inst->operands[1])
                          : ir_predict_u32(first, inst->operands[!is_swapped]));
}

// Whether the counter, once past its bound, is too far from the end of its type to wrap and come back.
static ir_value *cannot_wrap(const ir_induction *counted, ir_iteration *first) {
    ir_builder *out = &first->base->out;
    if (counted->stride == 1 && !counted->is_inclusive) return ir_bool(out, true);
    uint32_t least = counted->counter->type == PLAIT_I32 ? UINT32_C(1) << 31 : 0;
    ir_value *bound = ir_predict_u32(first, counted->bound);
    ir_value *room = counted->descends ? ir_binary(out, IR_SUB, bound, ir_u32(out, least))
                                       : ir_binary(out, IR_SUB, ir_u32(out, least - 1), bound);
    return ir_binary(out, IR_LE,
                     counted->stride ? ir_u32(out, counted->stride) : ir_predict_u32(first, counted->step.size), room);
}

// How far the counter may go from the first iteration to the last. It means nothing if the loop runs none.
static ir_value *span_of(const ir_induction *counted, ir_iteration *first) {
    ir_builder *out = &first->base->out;
    ir_value *ends[2] = {ir_predict_u32(first, counted->bound), ir_predict_u32(first, counted->counter)};
    ir_value *distance = ir_binary(out, IR_SUB, ends[counted->descends], ends[!counted->descends]);
    return ir_binary(out, IR_SUB, distance, ir_u32(out, !counted->is_inclusive));
}

// Whether the index is the counter plus an invariant.
static bool follows_counter(const candidate *found, const ir_sum *index) {
    ir_sum counter = ir_sum_of(found->counted.counter), moving = {0};
    for (const ir_term *term = index->terms; term < index->terms + index->count; term++)
        if (!ir_is_invariant(found->loop, term->value)) moving.terms[moving.count++] = *term;
    return ir_have_same_terms(&moving, &counter);
}

// Such an index moves no further than the counter, so its test needs no 64-bit arithmetic. That saves a few
// instructions, which count in a loop of few iterations.
static ir_value *follower_fits(ir_builder *out, const ir_induction *counted, ir_value *start, ir_value *limit,
                               ir_value *move_count) {
    ir_value *moved = ir_binary(out, IR_MUL, move_count, ir_u32(out, counted->stride ? counted->stride : 1));
    return counted->descends ? ir_binary(out, IR_LE, moved, start)
                             : ir_binary(out, IR_LT, moved, ir_binary(out, IR_SUB, limit, start));
}

static ir_value *group_fits(candidate *found, uint32_t number, ir_iteration *first, ir_value *move_count) {
    ir_builder *out = &first->base->out;
    const ir_check_group *group = &found->groups.items[number];
    ir_value *limit = ir_lowest_limit(out, group, ir_predict(first, group->bound));
    ir_value *start = ir_lowest_index(out, group, ir_predict(first, group->index));
    ir_value *move = ir_convert(out, PLAIT_I64, ir_bitcast(out, PLAIT_I32, move_of(found, first, group->index)));
    found->starts[number] = ir_convert(out, PLAIT_U64, start);
    found->moves[number] = ir_bitcast(out, PLAIT_U64, move);
    ir_value *first_fits = ir_binary(out, IR_LT, start, limit);
    if (follows_counter(found, &group->sum))
        return ir_binary(out, IR_AND, first_fits, follower_fits(out, &found->counted, start, limit, move_count));
    ir_value *last = ir_binary(out, IR_MUL, found->moves[number], ir_convert(out, PLAIT_U64, move_count));
    last = ir_binary(out, IR_ADD, last, found->starts[number]);
    return ir_binary(out, IR_AND, first_fits, ir_binary(out, IR_LT, last, ir_convert(out, PLAIT_U64, limit)));
}

// A loop that runs no iteration takes the unchecked version, as its neighbours in the subgroup probably do.
static ir_value *all_fit(rewriter *base, candidate *found) {
    ir_builder *out = &base->out;
    const ir_induction *counted = &found->counted;
    ir_iteration first = ir_first_iteration(base, found->loop);
    ir_value *span = span_of(counted, &first), *fits = cannot_wrap(counted, &first);
    ir_value *moves = counted->stride ? ir_binary(out, IR_DIV, span, ir_u32(out, counted->stride)) : span;
    if (counted->counter->type == PLAIT_I32) // NVIDIA's unrolling needs a span that fits an i32; see cannot_overflow
        fits = ir_binary(out, IR_AND, fits, ir_binary(out, IR_LT, span, ir_u32(out, INT32_MAX)));
    for (uint32_t i = 0; i < found->groups.count; i++)
        fits = ir_binary(out, IR_AND, fits, group_fits(found, i, &first, moves));
    ir_value *ends[2] = {ir_predict(&first, counted->bound), ir_predict(&first, counted->counter)};
    return ir_binary(
        out, IR_OR, fits,
        ir_binary(out, counted->is_inclusive ? IR_LT : IR_LE, ends[counted->descends], ends[!counted->descends]));
}

// Writing the loops

// Where a check is all of an access's condition, its index is counted from the first iteration's, in 64 bits.
static void write_unchecked(versioner *pass, const ir_inst *access) {
    ir_builder *out = &pass->base.out;
    const candidate *found = pass->unchecked;
    const ir_inst *check = access->operands[0]->definition;
    ir_grouped_check own = check && check->id > found->loop->id ? pass->covered[check->id] : (ir_grouped_check){0};
    ir_value **operands = rewrite_operands(&pass->base, access, 0);
    for (uint32_t i = 1; own.group && own.group->divisor == 1 && found->counted.stride && i <= access->immediate; i++) {
        if (access->operands[i] != check->operands[0] || ir_is_constant(access->operands[i])) continue;
        size_t number = (size_t)(own.group - found->groups.items);
        ir_value *moved = ir_binary(out, IR_MUL, found->iteration, found->moves[number]);
        operands[i] = ir_wide_index(out, own, ir_binary(out, IR_ADD, found->starts[number], moved));
    }
    rewrite_copy_with(&pass->base, access, operands);
}

static void write_unchecked_loop(rewriter *base, const ir_inst *loop) {
    versioner *pass = (versioner *)base;
    candidate *found = &pass->found;
    const ir_inst *latch = ir_loop_latch(loop);
    ir_value **carried = rewrite_operands(base, loop, 1);
    carried[loop->operand_count] = ir_constant(&base->out, PLAIT_U64, 0);
    ir_inst *copy = rewrite_open(base, loop, IR_LOOP, carried, loop->operand_count + 1, 0);
    copy->construct->cannot_overflow = true;
    found->iteration = &copy->construct->parameters[loop->operand_count];
    pass->unchecked = found;
    if (rewrite_until(base, loop->construct->regions, latch)) {
        carried = rewrite_operands(base, latch, 1);
        carried[loop->operand_count] =
            ir_binary(&base->out, IR_ADD, found->iteration, ir_constant(&base->out, PLAIT_U64, 1));
        ir_jump(&base->out, IR_CONTINUE, copy, carried, loop->operand_count + 1);
    }
    pass->unchecked = NULL;
    ir_end(&base->out);
}

static bool is_worth_versioning(versioner *pass, candidate *found) {
    const ir_inst *loop = found->loop;
    uint32_t size = ir_last_id(loop) - loop->id;
    if (size > MAX_SIZE || size > pass->budget || !ir_loop_latch(loop) || !ir_find_induction(loop, &found->counted))
        return false;
    if (!cover_region(pass, found, loop->construct->regions) || found->worth < size ||
        found->groups.count > MAX_GROUPS) {
        memset(&pass->covered[loop->id], 0, size * sizeof *pass->covered);
        return false;
    }
    pass->budget -= size;
    return true;
}

static void visit(rewriter *base, const ir_inst *inst) {
    versioner *pass = (versioner *)base;
    if (inst->op == IR_LOOP) {
        pass->found = (candidate){.loop = inst};
        if (!is_worth_versioning(pass, &pass->found)) return rewrite_copy(base, inst);
        rewrite_with_fallback(base, inst, all_fit(base, &pass->found), write_unchecked_loop);
    } else if (pass->unchecked && pass->covered[inst->id].group) {
        base->values[inst->results->id] = ir_bool(&base->out, true);
    } else if (pass->unchecked && ir_op_is_access(inst->op)) {
        write_unchecked(pass, inst);
    } else {
        rewrite_copy(base, inst);
    }
}

const ir_kernel *ir_version_loops(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    versioner pass = {.base = rewrite_begin(arena, scratch, kernel, visit),
                      .covered = ARENA_NEW(scratch, ir_grouped_check, kernel->inst_count),
                      .budget = MAX_GROWTH};
    const ir_kernel *result = rewrite_kernel(&pass.base, kernel);
    return pass.budget < MAX_GROWTH ? result : kernel;
}
