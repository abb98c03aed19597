// Full unrolling of loops whose trip count is known: tiny ones, and those whose counter indexes a private array.
//
//     for (i = 0; i < 2; i++) { sum[i] += x; }    ->    sum[0] += x; sum[1] += x;
//
// The indices become constants, so promote.c can turn the array into values. Other loops are left to the device's
// compiler, which knows its registers. The exceptions are webgpu, where wgpu may hide trip counts from the driver, and
// on cpu a loop in which costly ops would fold. On a GPU, a short loop that starts at a local id is unrolled too, so
// that its loads are in flight together. Its last copies keep their exit tests, which only some invocations may pass.
// So are the rounds of work between barriers, and a few matrix products; see gains_on_gpu().
#include "compiler/ir/evaluate.h"
#include "compiler/ir/sum.h"
#include "compiler/passes/induction.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/ranges.h"

enum {
    MAX_INDEXING_SIZE = 4096, // instructions after unrolling
    MAX_STRIDED_SIZE = 1024,  // likewise, for a loop that starts at a local id
    MAX_GPU_SIZE = 768,
    MAX_STRIDED_ITERATIONS = 32,
    MAX_EXPRESSION_DEPTH = 4,
    MAX_COUNTERS = 4,
};

// Which loops to unroll. `size` is in instructions after unrolling, for a loop that indexes no private array.
typedef struct bounds {
    uint32_t iterations, size;
    uint32_t matrix_size;                 // further instructions that an op on subgroup matrices stands for
    bool (*only_if)(const ir_inst *loop); // optional: a further test of a loop whose trip count is known
    bool only_innermost;                  // and not one around a loop that stays, unless that gains_on_gpu()
    bool from_ids;                        // also loops whose counter starts within a known range
} bounds;

typedef struct plan {
    bool indexes;        // it indexes a private array by one of its parameters
    const ir_inst *exit; // the exit test that ends it; NULL if it stays a loop
    uint32_t iterations; // the trip count, or the most that it can be
    uint32_t certain;    // how many of those are known to pass that test, where folding would not show it
} plan;

typedef struct unroller {
    rewriter base;
    bounds most;
    ranges *known;
    plan *plans;           // by id
    int64_t budget;        // instructions that the kernel may still grow by
    const ir_inst *passed; // an exit test that the iteration being written is known to pass
    bool any;
} unroller;

// The loop parameters that start as integer constants, with their values in one iteration.
typedef struct counters {
    const ir_value *parameters[MAX_COUNTERS];
    uint64_t bits[MAX_COUNTERS];
    uint32_t count;
} counters;

static bool evaluate(const counters *known, const ir_value *value, int depth, uint64_t *out_bits) {
    *out_bits = value->bits;
    if (ir_is_constant(value)) return true;
    for (uint32_t i = 0; i < known->count; i++) {
        *out_bits = known->bits[i];
        if (known->parameters[i] == value) return true;
    }
    const ir_inst *inst = value->definition;
    if (depth == 0 || !ir_op_is_pure(inst->op)) return false;
    uint64_t operands[3] = {0};
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (!evaluate(known, inst->operands[i], depth - 1, &operands[i])) return false;
    }
    *out_bits = ir_evaluate(inst->op, inst->operands[0]->type, value->type, operands);
    return true;
}

static counters first_iteration(const ir_inst *loop, const ir_inst *latch) {
    counters all = {0};
    for (uint32_t i = 0; i < loop->operand_count && all.count < MAX_COUNTERS; i++) {
        counters alone = {{&loop->construct->parameters[i]}, {loop->operands[i]->bits}, 1};
        uint64_t next;
        if (!ir_is_constant(loop->operands[i]) || !evaluate(&alone, latch->operands[i], MAX_EXPRESSION_DEPTH, &next))
            continue;
        all.parameters[all.count] = alone.parameters[0];
        all.bits[all.count++] = alone.bits[0];
    }
    return all;
}

static counters next_iteration(const counters *now, const ir_inst *latch) {
    counters next = *now;
    for (uint32_t i = 0; i < now->count; i++)
        evaluate(now, latch->operands[ir_parameter_index(now->parameters[i])], MAX_EXPRESSION_DEPTH, &next.bits[i]);
    return next;
}

// Finds the first exit test that depends on the counters alone, and simulates them until the loop exits there.
static void find_trip_count(const ir_inst *loop, uint32_t max_iterations, plan *out_plan) {
    const ir_inst *latch = ir_loop_latch(loop);
    if (!latch) return;
    counters known = first_iteration(loop, latch);
    const ir_inst *exit_test = loop->construct->regions[0].first;
    bool passing = false;
    uint64_t condition = 0;
    while (exit_test && !(ir_is_early_exit(exit_test, &passing) &&
                          evaluate(&known, exit_test->operands[0], MAX_EXPRESSION_DEPTH, &condition)))
        exit_test = exit_test->next;
    for (uint32_t iteration = 0; exit_test && iteration <= max_iterations;
         iteration++, known = next_iteration(&known, latch)) {
        evaluate(&known, exit_test->operands[0], MAX_EXPRESSION_DEPTH, &condition);
        if ((condition != 0) == passing) continue;
        out_plan->exit = exit_test;
        out_plan->iterations = iteration;
        return;
    }
}

static bool has_inner_loop(const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next)
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (inst->op == IR_LOOP || has_inner_loop(&inst->construct->regions[i])) return true;
    return false;
}

// For a counter that rises from somewhere in a range to a constant.
static void bound_trip_count(const unroller *pass, const ir_inst *loop, plan *out_plan) {
    ir_induction found;
    if (!ir_loop_latch(loop) || !ir_find_induction(loop, &found) || found.descends || !found.stride ||
        !ir_is_constant(found.bound) || ir_parameter_index(found.counter) < 0)
        return;
    const ir_value *start = loop->operands[ir_parameter_index(found.counter)];
    range first = ranges_get(pass->known, start);
    int64_t end = ranges_get(pass->known, found.bound).high + found.is_inclusive;
    int64_t most = (end - first.low + found.stride - 1) / found.stride,
            least = (end - first.high + found.stride - 1) / found.stride;
    if (ir_is_constant(start) || end + found.stride > INT32_MAX || most < 1 || most > MAX_STRIDED_ITERATIONS) return;
    *out_plan = (plan){out_plan->indexes, found.exit_test, (uint32_t)most,
                       found.is_whole_test && least > 0 ? (uint32_t)least : 0};
}

static void mark_indexing(unroller *pass, const ir_value *index, int depth) {
    const ir_inst *inst = index->definition;
    if (ir_parameter_index(index) >= 0) pass->plans[inst->id].indexes = true;
    if (!inst || depth == 0 || !ir_op_is_pure(inst->op)) return;
    for (uint32_t i = 0; i < inst->operand_count; i++) mark_indexing(pass, inst->operands[i], depth - 1);
}

// The loads of one matrix product can then overlap the one before.
static bool has_matrix_product(const ir_inst *loop) {
    bool found = false;
    for (const ir_inst *inst = loop->construct->regions[0].first; inst; inst = inst->next) {
        if (inst->op == IR_BARRIER) return false;
        found |= inst->op == IR_MATRIX_MULTIPLY;
    }
    return found;
}

typedef struct contents {
    bool has_barrier, has_storage;
} contents;

static void find_contents(const ir_region *region, contents *found) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        found->has_barrier |= ir_is_workgroup_barrier(inst);
        found->has_storage |= ir_op_is_access(inst->op) && inst->variable->space == IR_SPACE_STORAGE;
        for (uint32_t i = 0; i < ir_region_count(inst); i++) find_contents(&inst->construct->regions[i], found);
    }
}

// A loop of barriers that leaves storage alone is the rounds of a reduction, a scan or a sort. Unrolled, its indices
// can be proved in range.
static bool gains_on_gpu(const ir_inst *loop) {
    contents found = {0};
    if (ir_last_id(loop) - loop->id < MAX_GPU_SIZE) find_contents(loop->construct->regions, &found);
    return has_matrix_product(loop) || (found.has_barrier && !found.has_storage);
}

// Whether each iteration loads the next scalar of an array in workgroup memory, so that four could load together.
static bool reads_along_row(const ir_inst *loop) {
    bool found = false;
    for (const ir_inst *inst = loop->construct->regions[0].first; inst; inst = inst->next) {
        if (inst->op == IR_BARRIER || inst->op == IR_LOOP) return false;
        if (inst->op != IR_LOAD || inst->variable->space != IR_SPACE_WORKGROUP || !inst->immediate ||
            ir_access_type(inst)->size != sizeof(uint32_t))
            continue;
        ir_sum index = ir_sum_of(ir_access_path(inst)[inst->immediate - 1]);
        for (const ir_term *term = index.terms; term < index.terms + index.count; term++)
            found |= term->coefficient == 1 && term->value->definition == loop;
    }
    return found;
}

// Whether a costly op on the counters would fold, such as the sine in a hash.
static bool has_costly_constants(const ir_inst *loop) {
    const ir_inst *latch = ir_loop_latch(loop);
    if (!latch) return false;
    counters known = first_iteration(loop, latch);
    uint64_t bits;
    for (const ir_inst *inst = loop->construct->regions[0].first; inst; inst = inst->next) {
        if (inst->op >= IR_EXP && ir_op_is_pure(inst->op) &&
            evaluate(&known, inst->results, MAX_EXPRESSION_DEPTH, &bits))
            return true;
    }
    return false;
}

// Copies of an inner loop save next to nothing, and many of them run far slower than one where its trip count varies.
static bool keeps_a_loop(const unroller *pass, const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == IR_LOOP && !pass->plans[inst->id].exit) return true;
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (keeps_a_loop(pass, &inst->construct->regions[i])) return true;
    }
    return false;
}

static int64_t plan_loop(unroller *pass, const ir_inst *loop, int64_t size) {
    plan *chosen = &pass->plans[loop->id];
    if (!pass->most.only_if || pass->most.only_if(loop)) find_trip_count(loop, pass->most.iterations, chosen);
    int64_t limit = chosen->indexes ? MAX_INDEXING_SIZE : pass->most.size;
    if (!chosen->exit && pass->most.from_ids && size < MAX_STRIDED_SIZE && !has_inner_loop(loop->construct->regions)) {
        bound_trip_count(pass, loop, chosen);
        limit = MAX_STRIDED_SIZE;
    }
    int64_t unrolled = size * chosen->iterations;
    if (chosen->exit && pass->most.only_innermost && !chosen->indexes && keeps_a_loop(pass, loop->construct->regions) &&
        !gains_on_gpu(loop))
        chosen->exit = NULL;
    if (unrolled > limit || unrolled > pass->budget) chosen->exit = NULL;
    if (!chosen->exit) return size;
    pass->budget -= unrolled;
    pass->any = true;
    return unrolled + (chosen->exit->id - loop->id < 8 ? 8 : size); // the last iteration stops at the exit test
}

// Plans the inner loops first, and gives the region's size after unrolling.
static int64_t plan_region(unroller *pass, const ir_region *region) {
    int64_t size = 0;
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (ir_op_is_access(inst->op) && (inst->variable->space == IR_SPACE_PRIVATE || inst->variable->contents) &&
            inst->variable->type->size <= IR_MAX_PROMOTED_SIZE) {
            for (uint32_t i = 0; i < inst->immediate; i++)
                mark_indexing(pass, ir_access_path(inst)[i], MAX_EXPRESSION_DEPTH);
        }
        if (pass->known && !ir_is_construct(inst)) ranges_enter(pass->known, inst);
        int64_t inner = ir_op_is_matrix(inst->op) ? pass->most.matrix_size : 0;
        for (uint32_t i = 0; i < ir_region_count(inst); i++) inner += plan_region(pass, &inst->construct->regions[i]);
        size += inst->op == IR_LOOP ? plan_loop(pass, inst, inner) : 1 + inner;
    }
    return size;
}

static void unroll(rewriter *base, const ir_inst *inst) {
    unroller *pass = (unroller *)base;
    const plan *chosen = &pass->plans[inst->id];
    if (inst == pass->passed) return rewrite_take_region(base, inst, !ir_falls_through(inst, 0));
    if (!chosen->exit) return rewrite_copy(base, inst);
    const ir_region *body = &inst->construct->regions[0];
    rewrite_map(base, inst->construct->parameters, rewrite_operands(base, inst, 0), inst->operand_count);
    rewrite_open(base, inst, IR_BLOCK, NULL, 0, 0);
    for (uint32_t iteration = 0; iteration < chosen->iterations; iteration++) {
        pass->passed = iteration < chosen->certain ? chosen->exit : NULL;
        if (!rewrite_until(base, body, body->last)) break;
        rewrite_map(base, inst->construct->parameters, rewrite_operands(base, body->last, 0), inst->operand_count);
    }
    pass->passed = NULL;
    if (rewrite_until(base, body, chosen->exit))
        rewrite_take_region(base, chosen->exit, ir_falls_through(chosen->exit, 0));
    ir_end(&base->out);
}

static const ir_kernel *unroll_within(struct arena *arena, struct arena *scratch, const ir_kernel *kernel,
                                      bounds most) {
    unroller pass = {.base = rewrite_begin(arena, scratch, kernel, unroll),
                     .most = most,
                     .known = most.from_ids ? ranges_create(scratch, kernel) : NULL,
                     .plans = ARENA_NEW(scratch, plan, kernel->inst_count),
                     .budget = kernel->inst_count + MAX_INDEXING_SIZE};
    // Functions are what the budget for inlining left out, so they get less growth for free than the body does.
    for (size_t i = 0; i < kernel->functions.count; i++)
        plan_region(&pass, kernel->functions.items[i]->construct->regions);
    pass.budget += 7 * (int64_t)MAX_INDEXING_SIZE;
    plan_region(&pass, &kernel->body);
    return pass.any ? rewrite_kernel(&pass.base, kernel) : kernel;
}

const ir_kernel *ir_unroll(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll_within(arena, scratch, kernel, (bounds){.iterations = 64, .size = 96});
}

const ir_kernel *ir_unroll_for_gang(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll_within(arena, scratch, kernel,
                         (bounds){.iterations = 32, .size = 1024, .only_if = has_costly_constants});
}

const ir_kernel *ir_unroll_for_wgpu(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll_within(
        arena, scratch, kernel,
        (bounds){.iterations = 64, .size = 2048, .matrix_size = 1024, .only_innermost = true, .from_ids = true});
}

const ir_kernel *ir_unroll_for_gpu(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll_within(arena, scratch, kernel,
                         (bounds){.iterations = 12, .size = MAX_GPU_SIZE, .only_if = gains_on_gpu, .from_ids = true});
}

const ir_kernel *ir_unroll_along_rows(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll_within(arena, scratch, kernel, (bounds){.iterations = 32, .size = 2048, .only_if = reads_along_row});
}
