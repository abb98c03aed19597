// Copies a kernel into a new one an instruction at a time, and maps old values and jump targets to new ones.
#include "compiler/passes/rewrite.h"

rewriter rewrite_begin(struct arena *arena, struct arena *scratch, const ir_kernel *kernel, rewrite_visitor *visit) {
    rewriter base = {.out = ir_begin(arena, kernel->name, kernel->workgroup_size),
                     .scratch = scratch,
                     .visit = visit,
                     .values = ARENA_NEW(scratch, ir_value *, kernel->value_count),
                     .constructs = ARENA_NEW(scratch, ir_inst *, kernel->inst_count)};
    base.out.unlimited = true;
    base.out.kernel->file = arena_copy_string(arena, kernel->file);
    base.out.kernel->line = kernel->line;
    base.out.kernel->may_miss_barriers = kernel->may_miss_barriers;
    base.out.kernel->variables.items = kernel->variables.items;
    base.out.kernel->variables.count = base.out.kernel->variables.capacity = kernel->variables.count;
    return base;
}

bool rewrite_until(rewriter *base, const ir_region *region, const ir_inst *end) {
    for (const ir_inst *inst = region->first; inst != end && ir_is_reachable(&base->out); inst = ir_next(inst)) {
        base->out.line = inst->line;
        base->out.allows_bad_index = inst->allows_bad_index;
        base->visit(base, inst);
    }
    return ir_is_reachable(&base->out);
}

void rewrite_region(rewriter *base, const ir_region *region) {
    rewrite_until(base, region, NULL);
}

void rewrite_function(rewriter *base, const ir_inst *function) {
    const ir_region *body = function->construct->regions;
    base->out.line = function->line;
    ir_interrupted before = ir_begin_function(&base->out, function->operands, function->operand_count);
    for (uint32_t i = 0; i < function->operand_count; i++)
        base->values[function->construct->parameters[i].id] = &base->out.function->construct->parameters[i];
    bool ends = rewrite_until(base, body, function->immediate ? body->last : NULL);
    ir_value **results = ARENA_NEW(base->scratch, ir_value *, function->result_count);
    for (uint32_t i = 0; i < function->result_count; i++)
        results[i] = ends ? rewrite_value(base, body->last->operands[i]) : &function->results[i];
    base->constructs[function->id] = ir_end_function(&base->out, before, results, function->result_count);
}

void rewrite_functions(rewriter *base, const ir_kernel *kernel) {
    for (size_t i = 0; i < kernel->functions.count; i++) rewrite_function(base, kernel->functions.items[i]);
}

const ir_kernel *rewrite_kernel(rewriter *base, const ir_kernel *kernel) {
    rewrite_functions(base, kernel);
    rewrite_region(base, &kernel->body);
    return ir_finish(&base->out);
}

ir_value *rewrite_value(rewriter *base, const ir_value *old) {
    return ir_is_constant(old) ? ir_constant(&base->out, old->type, old->bits) : base->values[old->id];
}

ir_value **rewrite_operands(rewriter *base, const ir_inst *inst, size_t extra) {
    ir_value **operands = ARENA_NEW(base->scratch, ir_value *, inst->operand_count + extra);
    for (uint32_t i = 0; i < inst->operand_count; i++) operands[i] = rewrite_value(base, inst->operands[i]);
    return operands;
}

void rewrite_map(rewriter *base, const ir_value *old, ir_value *const *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) base->values[old[i].id] = values[i];
}

static void adopt_results(rewriter *base, const ir_inst *old, ir_inst *copy) {
    for (uint32_t i = 0; i < old->result_count; i++) {
        copy->results[i].type = old->results[i].type;
        base->values[old->results[i].id] = &copy->results[i];
    }
}

ir_inst *rewrite_copy_with(rewriter *base, const ir_inst *inst, ir_value *const *operands) {
    ir_inst *copy = ir_append(&base->out, inst->op, operands, inst->operand_count, inst->result_count);
    copy->immediate = inst->immediate;
    copy->variable = inst->variable;
    if (inst->op == IR_CALL) copy->target = base->constructs[inst->target->id];
    adopt_results(base, inst, copy);
    return copy;
}

ir_inst *rewrite_open(rewriter *base, const ir_inst *inst, ir_op op, ir_value *const *operands, uint32_t operand_count,
                      size_t extra_results) {
    ir_inst *copy =
        ir_begin_construct(&base->out, op, operands, operand_count, inst->result_count + (uint32_t)extra_results);
    base->constructs[inst->id] = copy;
    copy->construct->has_fallback = op == IR_IF && inst->construct->has_fallback;
    copy->construct->cannot_overflow = op == IR_LOOP && inst->construct->cannot_overflow;
    adopt_results(base, inst, copy);
    for (uint32_t i = 0; op == IR_LOOP && i < inst->operand_count; i++)
        base->values[inst->construct->parameters[i].id] = &copy->construct->parameters[i];
    return copy;
}

void rewrite_regions_and_end(rewriter *base, const ir_inst *inst) {
    for (uint32_t i = 0; i < ir_region_count(inst); i++) {
        if (i == 1) ir_begin_else(&base->out);
        rewrite_region(base, &inst->construct->regions[i]);
    }
    ir_end(&base->out);
}

void rewrite_take_region(rewriter *base, const ir_inst *inst, uint32_t region) {
    const ir_region *taken = &inst->construct->regions[region];
    if (ir_has_inner_breaks(inst)) {
        rewrite_open(base, inst, IR_BLOCK, NULL, 0, 0);
        rewrite_region(base, taken);
        ir_end(&base->out);
    } else if (!ir_falls_through(inst, region)) {
        rewrite_region(base, taken);
    } else if (rewrite_until(base, taken, taken->last)) {
        rewrite_map(base, inst->results, rewrite_operands(base, taken->last, 0), inst->result_count);
    }
}

void rewrite_copy(rewriter *base, const ir_inst *inst) {
    ir_value **operands = rewrite_operands(base, inst, 0);
    if (ir_ops[inst->op].rule == IR_RULE_JUMP) {
        ir_inst *target = inst->target ? base->constructs[inst->target->id] : NULL;
        ir_jump(&base->out, inst->op, target, operands, inst->operand_count);
    } else if (!ir_is_construct(inst)) {
        rewrite_copy_with(base, inst, operands);
    } else if (inst->op != IR_IF && inst->construct->continue_count == 0) {
        rewrite_map(base, inst->construct->parameters, operands, inst->operand_count);
        rewrite_take_region(base, inst, 0);
    } else {
        rewrite_open(base, inst, inst->op, operands, inst->operand_count, 0);
        rewrite_regions_and_end(base, inst);
    }
}

void rewrite_with_fallback(rewriter *base, const ir_inst *inst, ir_value *fits, rewrite_visitor *write_quick) {
    ir_inst *choice = ir_begin_construct(&base->out, IR_IF, &fits, 1, inst->result_count);
    choice->construct->has_fallback = true;
    for (int is_fallback = 0; is_fallback < 2; is_fallback++) {
        if (is_fallback) ir_begin_else(&base->out);
        (is_fallback ? rewrite_copy : write_quick)(base, inst);
        if (!ir_is_reachable(&base->out)) continue;
        ir_value **results = ARENA_NEW(base->scratch, ir_value *, inst->result_count);
        for (uint32_t i = 0; i < inst->result_count; i++) results[i] = rewrite_value(base, &inst->results[i]);
        ir_jump(&base->out, IR_BREAK, choice, results, inst->result_count);
    }
    ir_end(&base->out);
    adopt_results(base, inst, choice);
}
