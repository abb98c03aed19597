// Predication, for GPUs: takes subgroup calls and barriers out of divergent control flow, so that a whole subgroup
// comes to each of them together. CUDA's warp calls must name their lanes, and lanes that a branch has split need not
// reconverge by themselves.
//
//     if c { s = subgroupAdd(x); }    ->    s = subgroupAdd(select(0, x, c))
//
// A construct that holds such a call is run by the whole subgroup. Each lane has a variable that names the
// reconvergence point (see uniformity.h) that it waits for, or is 0 while the lane is active. A jump that only some
// lanes take sets it, and that point clears it. An inactive lane touches no memory and gives each call its identity
// element, and the subgroup votes to skip what no lane needs. Any other construct, or a call of a function, keeps its
// branches, behind a test of whether the lane is active. A loop that never splits the lanes that enter it has a second,
// plain version, for when all of them do.
#include <sys/param.h>

#include "compiler/ir/evaluate.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/uniformity.h"

typedef struct construct_facts {
    bool is_predicated;     // it holds a convergent op (a subgroup call or a barrier) in divergent control flow
    bool has_convergent_op; // or one anywhere
    bool splits;            // lanes that enter together may differ in which of those they reach, or where they go next
    uint32_t outermost;     // 1 more than the id of the outermost construct that it jumps to; 0 for a return
} construct_facts;

typedef struct predicator {
    rewriter base;
    ir_uniformity uniformity;
    construct_facts *facts; // by construct id
    ir_variable **carriers; // by value id: the variable that replaces a result or a parameter
    ir_ref waiting;
    ir_inst *skipped;        // the new construct to leave when nothing more in it is to run
    uint32_t first_plain_id; // in code that only active lanes run: constructs from this one on keep their jumps
    bool in_versioned_loop;
} predicator;

static bool is_divergent(const predicator *pass, const ir_inst *inst) {
    return !ir_is_converged(&pass->uniformity, inst);
}

static void study_region(predicator *pass, const ir_region *region, construct_facts *owner) {
    owner->outermost = MIN(owner->outermost, region->last->op == IR_RETURN ? 0 : region->last->target->id + 1);
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        construct_facts *inner = &pass->facts[inst->id];
        inner->outermost = UINT32_MAX;
        for (uint32_t i = 0; i < ir_region_count(inst); i++) study_region(pass, &inst->construct->regions[i], inner);
        bool is_convergent = inst->op == IR_BARRIER || ir_synchronises_subgroup(inst);
        bool branches = inst->op == IR_IF && !ir_is_uniform(&pass->uniformity, inst->operands[0]);
        inner->splits = (inner->splits || branches) && (inner->has_convergent_op || inner->outermost <= inst->id);
        owner->splits |= inner->splits;
        owner->has_convergent_op |= inner->has_convergent_op || is_convergent;
        owner->is_predicated |= inner->is_predicated || (is_convergent && is_divergent(pass, inst));
        owner->outermost = MIN(owner->outermost, inner->outermost);
    }
}

// Which lanes are active

static ir_value *load(predicator *pass, ir_ref ref) {
    ir_value *value;
    ir_load(&pass->base.out, ref, &value);
    return value;
}

// The number of a reconvergence point. `is_inner` chooses a loop's next iteration or an if's second arm, and not the
// construct's exit. NULL is the kernel's end.
static ir_value *point_code(predicator *pass, const ir_inst *construct, bool is_inner) {
    return ir_u32(&pass->base.out, construct ? 2 * construct->id + 1 + is_inner : UINT32_MAX);
}

static ir_value *waits_for(predicator *pass, ir_value *code) {
    return ir_binary(&pass->base.out, IR_EQ, load(pass, pass->waiting), code);
}

static ir_value *is_active(predicator *pass) {
    return waits_for(pass, ir_u32(&pass->base.out, 0));
}

static ir_value *is_active_at(predicator *pass, const ir_inst *inst) {
    return is_divergent(pass, inst) ? is_active(pass) : ir_bool(&pass->base.out, true);
}

static void set_waiting_if(predicator *pass, ir_value *condition, ir_value *code) {
    ir_value *next = ir_ternary(&pass->base.out, IR_SELECT, condition, code, load(pass, pass->waiting));
    ir_store(&pass->base.out, pass->waiting, &next);
}

static void reconverge(predicator *pass, const ir_inst *construct, bool is_inner) {
    set_waiting_if(pass, waits_for(pass, point_code(pass, construct, is_inner)), ir_u32(&pass->base.out, 0));
}

static ir_value *active_lanes(predicator *pass) {
    ir_value *own = is_active(pass);
    return ir_subgroup(&pass->base.out, IR_SUBGROUP_BALLOT, 0, &own)->results;
}

static void leave_if_none_is_active(predicator *pass, ir_inst *construct) {
    ir_builder *out = &pass->base.out;
    ir_begin_if(out, ir_binary(out, IR_EQ, active_lanes(pass), ir_u32(out, 0)));
    ir_break(out, construct);
    ir_end(out);
}

// Values that jumps carry. Lanes hand them over at different times, so they go through variables.

static void declare_carriers(predicator *pass, const ir_value *receivers, uint32_t count) {
    for (const ir_value *receiver = receivers; receiver < receivers + count; receiver++) {
        ir_variable *carrier = ir_declare(&pass->base.out, "carried", IR_SPACE_PRIVATE, ir_type_scalar(receiver->type));
        ir_zero(&pass->base.out, ir_ref_of(carrier));
        pass->carriers[receiver->id] = carrier;
    }
}

static void store_carrier(predicator *pass, const ir_value *receiver, const ir_value *given) {
    ir_value *value = rewrite_value(&pass->base, given);
    ir_store(&pass->base.out, ir_ref_of(pass->carriers[receiver->id]), &value);
}

static void load_carriers(predicator *pass, const ir_value *receivers, uint32_t count) {
    for (const ir_value *receiver = receivers; receiver < receivers + count; receiver++)
        pass->base.values[receiver->id] = load(pass, ir_ref_of(pass->carriers[receiver->id]));
}

// Code that only active lanes run

static void copy_for_active_lanes(rewriter *base, const ir_inst *inst) {
    predicator *pass = (predicator *)base;
    const ir_inst *target = inst->target;
    if (ir_ops[inst->op].rule != IR_RULE_JUMP || (target && target->id >= pass->first_plain_id))
        return rewrite_copy(base, inst);
    for (uint32_t i = 0; target && i < inst->operand_count; i++)
        store_carrier(pass, &ir_receivers(inst)[i], inst->operands[i]);
    if (!is_divergent(pass, inst))
        return ir_jump(&base->out, inst->op, target ? base->constructs[target->id] : NULL, NULL, 0);
    ir_value *code = point_code(pass, target, inst->op == IR_CONTINUE);
    ir_store(&base->out, pass->waiting, &code);
    ir_break(&base->out, pass->skipped);
}

// Copies a jump, a call or a construct unchanged into a new if, which it leaves open.
static void begin_plain_copy_if(predicator *pass, ir_value *condition, const ir_inst *inst) {
    rewriter *base = &pass->base;
    rewrite_visitor *visit = base->visit;
    pass->skipped = ir_begin_if(&base->out, condition);
    pass->first_plain_id = inst->id;
    base->visit = copy_for_active_lanes;
    copy_for_active_lanes(base, inst);
    base->visit = visit;
    for (uint32_t i = 0; ir_is_reachable(&base->out) && i < inst->result_count; i++)
        store_carrier(pass, &inst->results[i], &inst->results[i]);
}

static void run_if_active(predicator *pass, const ir_inst *inst) {
    begin_plain_copy_if(pass, is_active_at(pass, inst), inst);
    ir_end(&pass->base.out);
}

// Code that the whole subgroup runs

static void run_in_block(predicator *pass, const ir_region *region, bool may_have_no_lane) {
    pass->skipped = ir_begin_block(&pass->base.out);
    if (may_have_no_lane && region->first != region->last) leave_if_none_is_active(pass, pass->skipped);
    rewrite_region(&pass->base, region);
    ir_end(&pass->base.out);
}

static void predicate_if(predicator *pass, const ir_inst *branch) {
    ir_builder *out = &pass->base.out;
    const ir_region *arms = branch->construct->regions;
    ir_value *condition = rewrite_value(&pass->base, branch->operands[0]);
    if (!is_divergent(pass, branch) && ir_is_uniform(&pass->uniformity, branch->operands[0])) {
        ir_begin_if(out, condition);
        run_in_block(pass, &arms[0], false);
        ir_begin_else(out);
        run_in_block(pass, &arms[1], false);
        return ir_end(out);
    }
    uint32_t first = ir_first_arm(branch);
    ir_value *goes_second = first ? condition : ir_unary(out, IR_NOT, condition);
    set_waiting_if(pass, ir_binary(out, IR_AND, is_active_at(pass, branch), goes_second),
                   point_code(pass, branch, true));
    run_in_block(pass, &arms[first], true);
    reconverge(pass, branch, true);
    run_in_block(pass, &arms[!first], true);
}

static void predicate_loop(predicator *pass, const ir_inst *loop) {
    const ir_value *parameters = loop->construct->parameters;
    declare_carriers(pass, parameters, loop->operand_count);
    for (uint32_t i = 0; i < loop->operand_count; i++) store_carrier(pass, &parameters[i], loop->operands[i]);
    ir_inst *copy = pass->base.constructs[loop->id] = ir_begin_loop(&pass->base.out);
    load_carriers(pass, parameters, loop->operand_count);
    const ir_inst *latch = ir_loop_latch(loop);
    if (latch) { // no lane waits for the next iteration, so the loop ends once none is active
        pass->skipped = copy;
        rewrite_until(&pass->base, &loop->construct->regions[0], latch);
        for (uint32_t i = 0; i < loop->operand_count; i++) store_carrier(pass, &parameters[i], latch->operands[i]);
    } else {
        run_in_block(pass, &loop->construct->regions[0], false);
        reconverge(pass, loop, true);
        leave_if_none_is_active(pass, copy);
    }
    ir_end(&pass->base.out);
}

static void predicate_construct(predicator *pass, const ir_inst *inst) {
    pass->base.constructs[inst->id] = ir_begin_block(&pass->base.out);
    if (inst->op == IR_IF) predicate_if(pass, inst);
    if (inst->op == IR_LOOP) predicate_loop(pass, inst);
    if (inst->op == IR_BLOCK) run_in_block(pass, &inst->construct->regions[0], false);
    ir_end(&pass->base.out);
    reconverge(pass, inst, false);
}

// Loop versioning: after a bounds test, say, most subgroups still have all their lanes active.
static void predicate_unless_all_are_active(predicator *pass, const ir_inst *loop) {
    ir_builder *out = &pass->base.out;
    ir_value *is_idle = ir_unary(out, IR_NOT, is_active(pass));
    ir_value *idle_lanes = ir_subgroup(out, IR_SUBGROUP_BALLOT, 0, &is_idle)->results;
    begin_plain_copy_if(pass, ir_binary(out, IR_EQ, idle_lanes, ir_u32(out, 0)), loop);
    ir_begin_else(out);
    pass->in_versioned_loop = true;
    predicate_construct(pass, loop);
    pass->in_versioned_loop = false;
    ir_end(out);
}

// The vote after it makes sure that some lane is active at each call, barrier and latch.
static void visit_construct(predicator *pass, const ir_inst *inst) {
    ir_inst *skipped = pass->skipped;
    declare_carriers(pass, inst->results, inst->result_count);
    const construct_facts *facts = &pass->facts[inst->id];
    if (!facts->is_predicated) {
        run_if_active(pass, inst);
    } else if (inst->op == IR_LOOP && !facts->splits && !pass->in_versioned_loop) {
        predicate_unless_all_are_active(pass, inst);
    } else {
        predicate_construct(pass, inst);
    }
    load_carriers(pass, inst->results, inst->result_count);
    pass->skipped = skipped;
    bool escapes = facts->outermost <= inst->id, is_last = inst->next->op == IR_BREAK || inst->next->op == IR_RETURN;
    if (escapes && !is_last && is_divergent(pass, inst->next)) leave_if_none_is_active(pass, skipped);
}

static void predicate_call(predicator *pass, const ir_inst *call) {
    ir_builder *out = &pass->base.out;
    ir_value **operands = rewrite_operands(&pass->base, call, 1);
    plait_scalar type = operands[0]->type;
    ir_value *idle = ir_constant(out, type, ir_op_combines(call->op) ? ir_identity(call->immediate, type) : 0);
    if (call->op == IR_SUBGROUP_FIRST) {
        operands[1] = ir_unary(out, IR_TRAILING_ZEROS, active_lanes(pass));
        pass->base.values[call->results->id] = ir_subgroup(out, IR_SUBGROUP_SHUFFLE, 0, operands)->results;
    } else {
        operands[0] = ir_ternary(out, IR_SELECT, is_active(pass), operands[0], idle);
        rewrite_copy_with(&pass->base, call, operands);
    }
}

static void predicate(rewriter *base, const ir_inst *inst) {
    predicator *pass = (predicator *)base;
    if (ir_is_construct(inst) || inst->op == IR_CALL) {
        visit_construct(pass, inst);
    } else if (ir_ops[inst->op].rule == IR_RULE_JUMP) {
        run_if_active(pass, inst);
    } else if (ir_op_is_subgroup_call(inst->op) && is_divergent(pass, inst)) {
        predicate_call(pass, inst);
    } else {
        ir_value **operands = rewrite_operands(base, inst, 0);
        if (ir_op_is_access(inst->op))
            operands[0] = ir_binary(&base->out, IR_AND, is_active_at(pass, inst), operands[0]);
        rewrite_copy_with(base, inst, operands);
    }
}

const ir_kernel *ir_predicate(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    predicator pass = {.uniformity = ir_find_subgroup_uniformity(scratch, kernel),
                       .facts = ARENA_NEW(scratch, construct_facts, kernel->inst_count)};
    construct_facts whole = {0};
    study_region(&pass, &kernel->body, &whole);
    if (!whole.is_predicated) return kernel;
    pass.base = rewrite_begin(arena, scratch, kernel, rewrite_copy);
    rewrite_functions(&pass.base, kernel);
    pass.base.visit = predicate;
    pass.carriers = ARENA_NEW(scratch, ir_variable *, kernel->value_count);
    pass.waiting = ir_ref_of(ir_declare(&pass.base.out, "waiting", IR_SPACE_PRIVATE, ir_type_scalar(PLAIT_U32)));
    run_in_block(&pass, &kernel->body, false);
    return ir_finish(&pass.base.out);
}
