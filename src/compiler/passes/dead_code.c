// Dead code elimination, by mark and sweep. It removes unused values, the construct results and loop parameters that
// carry them, writes to private variables that are never read, and functions that nothing calls. Control flow stays, so
// an endless loop is still endless.
//
// Device compilers do this too, but plait's own passes count uses and instructions, and would be misled by dead ones.
#include "compiler/passes/passes.h"
#include "compiler/passes/rewrite.h"

typedef struct sweeper {
    rewriter base;
    bool *needed_values, *kept_insts, *loaded_variables;
    const ir_inst **jumps; // by id: a construct's last jump to it, and a jump's previous one to the same target
    LIST(const ir_value *) pending;
} sweeper;

static void need(sweeper *pass, const ir_value *value) {
    if (ir_is_constant(value) || pass->needed_values[value->id]) return;
    pass->needed_values[value->id] = true;
    LIST_PUSH(pass->base.scratch, &pass->pending, value);
}

static void keep(sweeper *pass, const ir_inst *inst) {
    if (pass->kept_insts[inst->id]) return;
    pass->kept_insts[inst->id] = true;
    for (uint32_t i = 0; i < inst->operand_count; i++) need(pass, inst->operands[i]);
}

static void need_sources(sweeper *pass, const ir_value *value) {
    const ir_inst *inst = value->definition;
    if (!ir_is_construct(inst)) return keep(pass, inst);
    if (inst->op == IR_FUNCTION) return; // every call is kept, with its arguments
    int64_t parameter = ir_parameter_index(value);
    if (parameter >= 0) need(pass, inst->operands[parameter]);
    for (const ir_inst *jump = pass->jumps[inst->id]; jump; jump = pass->jumps[jump->id]) {
        if (jump->op == IR_CONTINUE && parameter >= 0) need(pass, jump->operands[parameter]);
        if (jump->op == IR_BREAK && parameter < 0) need(pass, jump->operands[value - inst->results]);
    }
}

static bool has_effect(const sweeper *pass, const ir_inst *inst) {
    if (inst->op == IR_BREAK) return inst->target->op == IR_FUNCTION;
    if (!ir_op_writes(inst->op))
        return ir_ops[inst->op].rule == IR_RULE_BARRIER || inst->op == IR_CALL || inst->op == IR_IF ||
               inst->op == IR_RETURN;
    return inst->variable->space != IR_SPACE_PRIVATE || pass->loaded_variables[inst->variable->index];
}

static void mark(sweeper *pass, ir_inst_list all) {
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op == IR_LOAD) pass->loaded_variables[inst->variable->index] = true;
        if (inst->op != IR_BREAK && inst->op != IR_CONTINUE) continue;
        pass->jumps[inst->id] = pass->jumps[inst->target->id];
        pass->jumps[inst->target->id] = inst;
    }
    for (size_t i = 0; i < all.count; i++) {
        if (has_effect(pass, all.items[i])) keep(pass, all.items[i]);
    }
    while (pass->pending.count) need_sources(pass, pass->pending.items[--pass->pending.count]);
}

// The instruction's new operands, without those that go to a receiver that is not needed.
static uint32_t needed_operands(sweeper *pass, const ir_inst *inst, const ir_value *receivers, ir_value ***out) {
    *out = ARENA_NEW(pass->base.scratch, ir_value *, inst->operand_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (!receivers || pass->needed_values[receivers[i].id])
            (*out)[count++] = rewrite_value(&pass->base, inst->operands[i]);
    }
    return count;
}

static void map_needed(sweeper *pass, const ir_value *old, uint32_t count, ir_value *fresh) {
    for (uint32_t i = 0; i < count; i++) {
        if (!pass->needed_values[old[i].id]) continue;
        fresh->type = old[i].type;
        pass->base.values[old[i].id] = fresh++;
    }
}

static void sweep_construct(sweeper *pass, const ir_inst *inst) {
    const ir_value *parameters = inst->op == IR_LOOP ? inst->construct->parameters : NULL;
    ir_value **operands;
    uint32_t operand_count = needed_operands(pass, inst, parameters, &operands), result_count = 0;
    for (uint32_t i = 0; i < inst->result_count; i++) result_count += pass->needed_values[inst->results[i].id];
    ir_inst *copy = ir_begin_construct(&pass->base.out, inst->op, operands, operand_count, result_count);
    copy->construct->has_fallback = inst->construct->has_fallback;
    copy->construct->cannot_overflow = inst->construct->cannot_overflow;
    pass->base.constructs[inst->id] = copy;
    map_needed(pass, inst->results, inst->result_count, copy->results);
    if (parameters) map_needed(pass, parameters, inst->operand_count, copy->construct->parameters);
    rewrite_regions_and_end(&pass->base, inst);
}

static void sweep(rewriter *base, const ir_inst *inst) {
    sweeper *pass = (sweeper *)base;
    if (ir_is_construct(inst)) {
        sweep_construct(pass, inst);
    } else if (inst->op == IR_BREAK || inst->op == IR_CONTINUE) {
        ir_value **operands;
        uint32_t count = needed_operands(pass, inst, ir_receivers(inst), &operands);
        ir_jump(&base->out, inst->op, base->constructs[inst->target->id], operands, count);
    } else if (pass->kept_insts[inst->id]) {
        rewrite_copy(base, inst);
    }
}

// Callers come after their callees, so one walk from the end finds all the functions that the body needs.
static void sweep_functions(sweeper *pass, const ir_kernel *kernel, ir_inst_list all) {
    bool *is_called = ARENA_NEW(pass->base.scratch, bool, kernel->body.first->id);
    size_t owner = kernel->functions.count; // the function that the walk is in, or their count for the body
    for (size_t i = kernel->functions.count ? all.count : 0; i-- > 0;) {
        const ir_inst *inst = all.items[i];
        bool runs = owner == kernel->functions.count || is_called[kernel->functions.items[owner]->id];
        if (runs && inst->op == IR_CALL) is_called[inst->target->id] = true;
        owner -= inst->op == IR_FUNCTION || inst == kernel->body.first;
    }
    for (size_t i = 0; i < kernel->functions.count; i++)
        if (is_called[kernel->functions.items[i]->id]) rewrite_function(&pass->base, kernel->functions.items[i]);
}

const ir_kernel *ir_remove_dead_code(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    sweeper pass = {.base = rewrite_begin(arena, scratch, kernel, sweep),
                    .needed_values = ARENA_NEW(scratch, bool, kernel->value_count),
                    .kept_insts = ARENA_NEW(scratch, bool, kernel->inst_count),
                    .loaded_variables = ARENA_NEW(scratch, bool, kernel->variables.count),
                    .jumps = ARENA_NEW(scratch, const ir_inst *, kernel->inst_count)};
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    mark(&pass, all);
    sweep_functions(&pass, kernel, all);
    rewrite_region(&pass.base, &kernel->body);
    return ir_finish(&pass.base.out);
}
