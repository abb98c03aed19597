// Partial unrolling of short inner loops, for Vulkan and WebGPU. Where a counter shows that the next few iterations
// will all run, they run without their exit tests, so that their loads can be in flight together. The loop itself runs
// the rest.
//
//     loop i < n { f(i); i++; }    ->    loop n - i > 3 { f(i); ... f(i + 3); i += 4; } loop i < n { f(i); i++; }
//
// That is only for trip counts that neighbouring invocations share. Where each has a list of its own, as in a sparse
// matrix, a subgroup would run the longest count of both loops. And it is only for loops that load from a buffer: a
// driver does as well with the others.
//
// Unless it trusts a shader, wgpu gives every loop a 64-bit counter and a second exit, which cost as much as a short
// iteration and keep the driver from unrolling it. Then any short loop gets copies, with their exit tests if need be.
// The kernel may grow only a little, since dozens of loops with such copies run several times slower than with none.
#include "compiler/passes/induction.h"
#include "compiler/passes/passes.h"

enum { MAX_COPIES = 8, MAX_SIZE = 256, MAX_STRIDE = 1 << 24, MAX_GROWTH = 1024, MAX_DEPTH = 6 };

typedef struct partial_unroller {
    rewriter base;
    bool takes_all;            // since wgpu will count their iterations
    bool is_in_fallback;       // the version of some code that keeps its bounds checks, and seldom runs
    const ir_induction *known; // its exit test is known to pass
    int64_t budget;            // instructions that the kernel may still grow by
} partial_unroller;

static bool is_plain(const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == IR_LOOP || inst->op == IR_BARRIER || ir_op_is_matrix(inst->op)) return false;
        if (ir_synchronises_subgroup(inst)) return false;
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (!is_plain(&inst->construct->regions[i])) return false;
    }
    return true;
}

static bool loads_from_buffer(const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        if (inst->op == IR_LOAD && inst->variable->space == IR_SPACE_STORAGE) return true;
        for (uint32_t i = 0; i < ir_region_count(inst); i++)
            if (loads_from_buffer(&inst->construct->regions[i])) return true;
    }
    return false;
}

// Whether it follows from constants, ids, lengths and uniforms, and not from an invocation's own data. The sizes of
// subgroups are constants to a driver, and NVIDIA's 580 miscompiles a loop of groups that it finds to run once.
static bool is_regular(const ir_value *value, int depth) {
    if (ir_is_constant(value)) return true;
    const ir_inst *inst = value->definition;
    if (ir_op_is_subgroup_id(inst->op)) return false;
    if (!ir_op_is_pure(inst->op)) return ir_is_fixed_load(inst) || (!inst->operand_count && !ir_is_construct(inst));
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (!depth || !is_regular(inst->operands[i], depth - 1)) return false;
    return true;
}

static bool has_shared_count(const ir_inst *loop, ir_induction *out_counted) {
    if (!ir_find_induction(loop, out_counted) || !out_counted->is_whole_test || !out_counted->stride ||
        out_counted->stride > MAX_STRIDE)
        return false;
    int64_t index = ir_parameter_index(out_counted->counter);
    return index >= 0 && is_regular(loop->operands[index], MAX_DEPTH) && is_regular(out_counted->bound, MAX_DEPTH);
}

// Fills and ends `copy`, an open loop that has the parameters of `loop`.
static void write_iterations(rewriter *base, const ir_inst *loop, ir_inst *copy, uint32_t count) {
    const ir_region *body = &loop->construct->regions[0];
    while (count-- && rewrite_until(base, body, body->last)) {
        ir_value **next = rewrite_operands(base, body->last, 0);
        rewrite_map(base, loop->construct->parameters, next, loop->operand_count);
        if (!count) ir_jump(&base->out, IR_CONTINUE, copy, next, loop->operand_count);
    }
    ir_end(&base->out);
}

static ir_value **pointers_to(rewriter *base, ir_value *values, uint32_t count) {
    ir_value **pointers = ARENA_NEW(base->scratch, ir_value *, count);
    for (uint32_t i = 0; i < count; i++) pointers[i] = &values[i];
    return pointers;
}

// The first of the two loops. Gives the parameters with which the second starts.
static ir_value **write_whole_groups(partial_unroller *pass, const ir_inst *loop, const ir_induction *counted,
                                     uint32_t copies) {
    rewriter *base = &pass->base;
    ir_builder *out = &base->out;
    uint32_t count = loop->operand_count;
    ir_inst *groups = ir_begin_construct(out, IR_LOOP, rewrite_operands(base, loop, 0), count, count);
    ir_value **carried = pointers_to(base, groups->construct->parameters, count);
    for (uint32_t i = 0; i < count; i++) groups->results[i].type = carried[i]->type;
    rewrite_map(base, loop->construct->parameters, carried, count);
    ir_iteration now = ir_current_iteration(base, loop);
    ir_value *ends[] = {ir_predict(&now, counted->counter), ir_predict(&now, counted->bound)};
    ir_value *low = ends[counted->descends], *high = ends[!counted->descends];
    ir_value *left = ir_bitcast(out, PLAIT_U32, ir_binary(out, IR_SUB, high, low));
    ir_value *are_few =
        ir_binary(out, IR_LE, left, ir_u32(out, (copies - 1) * counted->stride - counted->is_inclusive));
    ir_begin_if(out, ir_binary(out, IR_OR, ir_binary(out, IR_LE, high, low), are_few));
    ir_jump(out, IR_BREAK, groups, carried, count);
    ir_end(out);
    pass->known = counted;
    write_iterations(base, loop, groups, copies);
    pass->known = NULL;
    return pointers_to(base, groups->results, count);
}

// The two loops lie in a block, by which any other exit leaves the first.
static void split_loop(partial_unroller *pass, const ir_inst *loop, const ir_induction *counted, uint32_t copies) {
    rewriter *base = &pass->base;
    ir_inst *block = rewrite_open(base, loop, IR_BLOCK, NULL, 0, 0);
    ir_value **start = write_whole_groups(pass, loop, counted, copies);
    ir_inst *rest = rewrite_open(base, loop, IR_LOOP, start, loop->operand_count, 0);
    rewrite_regions_and_end(base, loop);
    ir_jump(&base->out, IR_BREAK, block, pointers_to(base, rest->results, loop->result_count), loop->result_count);
    ir_end(&base->out);
    rewrite_map(base, loop->results, pointers_to(base, block->results, loop->result_count), loop->result_count);
}

static void unroll_quick_version(partial_unroller *pass, const ir_inst *choice) {
    rewriter *base = &pass->base;
    bool was_in_fallback = pass->is_in_fallback;
    rewrite_open(base, choice, IR_IF, rewrite_operands(base, choice, 0), 1, 0);
    rewrite_region(base, &choice->construct->regions[0]);
    ir_begin_else(&base->out);
    pass->is_in_fallback = true;
    rewrite_region(base, &choice->construct->regions[1]);
    pass->is_in_fallback = was_in_fallback;
    ir_end(&base->out);
}

static void visit(rewriter *base, const ir_inst *inst) {
    partial_unroller *pass = (partial_unroller *)base;
    if (pass->known && inst == pass->known->exit_test) return rewrite_take_region(base, inst, !pass->known->passing);
    if (inst->op == IR_IF && inst->construct->has_fallback) return unroll_quick_version(pass, inst);
    uint32_t size = ir_last_id(inst) - inst->id, copies = MAX_COPIES;
    while (copies * size > MAX_SIZE) copies /= 2;
    if (inst->op != IR_LOOP || copies < 2 || pass->budget <= 0 || pass->is_in_fallback || !ir_loop_latch(inst) ||
        !is_plain(&inst->construct->regions[0]))
        return rewrite_copy(base, inst);
    ir_induction counted;
    bool splits = (pass->takes_all || loads_from_buffer(inst->construct->regions)) && has_shared_count(inst, &counted);
    if (!splits && !pass->takes_all) return rewrite_copy(base, inst);
    pass->budget -= (int64_t)copies * size;
    if (splits) return split_loop(pass, inst, &counted, copies);
    ir_inst *copy = rewrite_open(base, inst, IR_LOOP, rewrite_operands(base, inst, 0), inst->operand_count, 0);
    write_iterations(base, inst, copy, copies);
}

static const ir_kernel *unroll(struct arena *arena, struct arena *scratch, const ir_kernel *kernel, bool takes_all) {
    partial_unroller pass = {rewrite_begin(arena, scratch, kernel, visit), takes_all, .budget = MAX_GROWTH};
    const ir_kernel *result = rewrite_kernel(&pass.base, kernel);
    return pass.budget < MAX_GROWTH ? result : kernel;
}

const ir_kernel *ir_unroll_partially(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll(arena, scratch, kernel, false);
}

const ir_kernel *ir_unroll_all_partially(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    return unroll(arena, scratch, kernel, true);
}
