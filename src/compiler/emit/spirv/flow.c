// A kernel's functions and control flow in SPIR-V.
//
// The IR can break out of any construct, but SPIR-V only out of the innermost loop, or a switch inside that. So an IR
// block becomes a switch of one case, and a jump that goes further stores its target in the variable `leaving`, which
// is tested after each scope on the way out. Results and parameters pass through variables, which drivers turn into phi
// nodes. emit/lavapipe.h explains wrappers.
#include <sys/param.h>

#include "compiler/emit/irregular_counters.h"
#include "compiler/emit/lavapipe.h"
#include "compiler/emit/sign_extensions.h"
#include "compiler/emit/spirv/writer.h"

// Of constructs in one function. SPIR-V allows 1,023, and accesses add a few.
enum { MAX_NESTING = 1000 };

typedef enum scope_kind { SCOPE_FUNCTION, SCOPE_LOOP, SCOPE_SWITCH, SCOPE_WRAPPER } scope_kind;

// What one branch can leave.
typedef struct scope {
    scope_kind kind;
    struct scope *outer;
    spirv_id header, latch, merge;
    uint32_t depth;
    // A jump is *noted* if it goes further than one branch can, and so is stored in `leaving`.
    uint32_t reach; // the least depth that a noted jump from inside goes to
    bool noted[2];  // a break, or a continue, is on its way here
} scope;

// Where the jumps to a construct lead: for a break and for a continue, a scope, or else only a label.
typedef struct destination {
    scope *scopes[2];
    spirv_id end;
} destination;

typedef struct flow_writer {
    spirv_writer *writer;
    spirv_module *module;
    bool has_wrappers;
    bool *hidden;              // by value id; see emit/irregular_counters.h and emit/sign_extensions.h
    spirv_id *carriers;        // by value id: the variable that passes a result or a parameter
    spirv_id *functions;       // by instruction id
    destination *destinations; // likewise

    // Of the current function.
    scope *scope, *whole; // the innermost, and the one that a return leaves
    spirv_id leaving;
    uint32_t nesting;
} flow_writer;

// Results and parameters

// The cooperative matrix that starts at this value, or NULL. It passes as a whole.
static const ir_matrix *matrix_at(const flow_writer *flow, const ir_value *receiver) {
    const spirv_fragment *fragment = flow->writer->fragments ? &flow->writer->fragments[receiver->id] : NULL;
    return fragment && fragment->matrix.rows ? &fragment->matrix : NULL;
}

static uint32_t values_at(const flow_writer *flow, const ir_value *receiver) {
    const ir_matrix *matrix = matrix_at(flow, receiver);
    return matrix ? spirv_fragment_words(flow->writer, *matrix) : 1;
}

static spirv_id type_at(const flow_writer *flow, const ir_value *receiver) {
    const ir_matrix *matrix = matrix_at(flow, receiver);
    return matrix ? spirv_matrix_type(flow->module, *matrix) : spirv_scalar(flow->module, receiver->type);
}

static void declare_carriers(flow_writer *flow, uint32_t storage_class, const ir_value *receivers, uint32_t count) {
    for (uint32_t i = 0; i < count; i += values_at(flow, &receivers[i]))
        flow->carriers[receivers[i].id] = spirv_variable(flow->module, storage_class, type_at(flow, &receivers[i]));
}

static void pass_values(flow_writer *flow, const ir_inst *inst) {
    const ir_value *receivers = ir_receivers(inst);
    for (uint32_t i = 0; i < inst->operand_count; i += values_at(flow, &receivers[i])) {
        const ir_matrix *matrix = matrix_at(flow, &receivers[i]);
        spirv_id given = matrix ? spirv_gather_matrix(flow->writer, *matrix, inst->operands + i)
                                : spirv_id_of(flow->writer, inst->operands[i]);
        spirv_do(flow->module, OpStore, WORDS(flow->carriers[receivers[i].id], given));
    }
}

// Defines `values` as what was passed to `receivers`.
static void receive_values(flow_writer *flow, const ir_value *receivers, const ir_value *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i += values_at(flow, &receivers[i])) {
        const ir_matrix *matrix = matrix_at(flow, &receivers[i]);
        spirv_id id =
            spirv_value(flow->module, OpLoad, type_at(flow, &receivers[i]), WORDS(flow->carriers[receivers[i].id]));
        if (matrix)
            spirv_define_matrix(flow->writer, *matrix, &values[i], id);
        else
            spirv_define(flow->writer, &values[i], id);
    }
}

// Scopes and jumps

static void branch(flow_writer *flow, spirv_id label) {
    spirv_do(flow->module, OpBranch, WORDS(label));
}

static void nest(flow_writer *flow) {
    if (++flow->nesting <= MAX_NESTING) return;
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "kernel '%s' is past the limit of %d nested conditions and loops that SPIR-V allows. Fix: nest "
                      "less, or use device 'cpu'.",
                      flow->writer->kernel->name, MAX_NESTING));
}

static scope *open_scope(flow_writer *flow, scope_kind kind) {
    spirv_module *module = flow->module;
    scope *own = ARENA_NEW(flow->writer->scratch, scope, 1);
    uint32_t depth = flow->scope ? flow->scope->depth + 1 : 0;
    *own = (scope){kind, flow->scope, .depth = depth, .reach = depth};
    flow->scope = own;
    if (kind == SCOPE_FUNCTION) return own;
    nest(flow);
    own->merge = spirv_new_id(module);
    spirv_id body = spirv_new_id(module);
    if (kind == SCOPE_SWITCH) {
        spirv_do(module, OpSelectionMerge, WORDS(own->merge, 0));
        spirv_do(module, OpSwitch, WORDS(spirv_u32(module, 0), body));
    } else {
        own->latch = spirv_new_id(module);
        branch(flow, own->header = spirv_new_id(module));
        spirv_begin_block(module, own->header);
        spirv_do(module, OpLoopMerge,
                 WORDS(own->merge, own->latch, flow->writer->is_in_fallback ? LoopControlDontUnrollMask : 0));
        branch(flow, body);
    }
    spirv_begin_block(module, body);
    return own;
}

// The furthest scope on the way to `target` that one branch can leave: the innermost loop, or else the innermost
// switch.
static scope *next_stop(const flow_writer *flow, const scope *target) {
    scope *loop = flow->scope;
    while (loop != target && loop->kind == SCOPE_SWITCH) loop = loop->outer;
    return loop->kind == SCOPE_SWITCH ? flow->scope : loop;
}

// What `leaving` holds during a jump to the target. 0 stands for no jump.
static uint32_t code_of(const scope *target, bool continues) {
    return 2 * target->depth + 1 + continues;
}

static void set_leaving(flow_writer *flow, uint32_t code) {
    spirv_module *module = flow->module;
    if (!flow->leaving) {
        flow->leaving = spirv_variable(module, StorageClassFunction, spirv_scalar(module, PLAIT_U32));
        spirv_words *body = module->code;
        module->code = &module->prologue;
        spirv_do(module, OpStore, WORDS(flow->leaving, spirv_u32(module, 0)));
        module->code = body;
    }
    spirv_do(module, OpStore, WORDS(flow->leaving, spirv_u32(module, code)));
}

// Leaves the current scope for `label` if `leaving` compares so with the code.
static void leave_if(flow_writer *flow, uint32_t comparison, uint32_t code, spirv_id label) {
    spirv_module *module = flow->module;
    spirv_id given = spirv_value(module, OpLoad, spirv_scalar(module, PLAIT_U32), WORDS(flow->leaving));
    spirv_id holds = spirv_binary(module, comparison, PLAIT_BOOL, given, spirv_u32(module, code));
    spirv_id taken = spirv_new_id(module), rest = spirv_new_id(module);
    spirv_do(module, OpSelectionMerge, WORDS(rest, 0));
    spirv_do(module, OpBranchConditional, WORDS(holds, taken, rest));
    spirv_begin_block(module, taken);
    if (code) set_leaving(flow, 0);
    branch(flow, label);
    spirv_begin_block(module, rest);
}

// Ends the innermost scope, and takes each noted jump that came out of it one scope further.
static void close_scope(flow_writer *flow) {
    const scope *closed = flow->scope;
    scope *outer = flow->scope = closed->outer;
    flow->nesting--;
    if (closed->latch) spirv_begin_block(flow->module, closed->latch);
    if (closed->kind == SCOPE_LOOP) branch(flow, closed->header);
    if (closed->kind == SCOPE_WRAPPER)
        spirv_do(flow->module, OpBranchConditional, WORDS(spirv_never(flow->writer), closed->header, closed->merge));
    spirv_begin_block(flow->module, closed->merge);
    for (int continues = 0; continues < 2 && closed->reach <= outer->depth; continues++) {
        if (!outer->noted[continues]) continue;
        leave_if(flow, OpIEqual, code_of(outer, continues), continues ? outer->latch : outer->merge);
        outer->noted[continues] = false;
    }
    if (closed->reach >= outer->depth) return;
    leave_if(flow, OpINotEqual, 0, outer->merge);
    outer->reach = MIN(outer->reach, closed->reach);
}

// `ends_scope` says that the jump is the last thing in the innermost scope. A wrapper that ended in a plain break would
// show that it runs once.
static void jump_to(flow_writer *flow, scope *target, bool continues, bool ends_scope) {
    scope *stop = next_stop(flow, target);
    if (stop != target) {
        target->noted[continues] = true;
        stop->reach = MIN(stop->reach, target->depth);
        set_leaving(flow, code_of(target, continues));
    }
    bool takes_latch = (stop == target && continues) || (stop->kind == SCOPE_WRAPPER && ends_scope);
    branch(flow, takes_latch ? stop->latch : stop->merge);
}

// `owner` is the construct whose region ends here.
static void write_jump(flow_writer *flow, const ir_inst *jump, const ir_inst *owner, bool ends_scope) {
    bool continues = jump->op == IR_CONTINUE, returns = jump->op == IR_RETURN || jump->target->op == IR_FUNCTION;
    if (jump->op != IR_RETURN) pass_values(flow, jump);
    if (returns && flow->has_wrappers) return jump_to(flow, flow->whole, false, ends_scope);
    if (returns) return spirv_do(flow->module, OpReturn, NULL, 0);
    const destination *to = &flow->destinations[jump->target->id];
    if (jump->target == owner && !continues && to->end) return branch(flow, to->end);
    scope *target = to->scopes[continues];
    jump_to(flow, target, continues && target->kind == SCOPE_LOOP, ends_scope);
}

// Constructs

static void write_instructions(flow_writer *flow, const ir_region *region);

static void write_region(flow_writer *flow, const ir_region *region, const ir_inst *owner, bool ends_scope) {
    write_instructions(flow, region);
    write_jump(flow, region->last, owner, ends_scope);
}

static bool is_empty(const ir_inst *branch, uint32_t arm) {
    const ir_region *region = &branch->construct->regions[arm];
    return region->first == region->last && ir_falls_through(branch, arm) && !branch->result_count;
}

// Leaves the code in the block after both arms.
static void write_if(flow_writer *flow, const ir_inst *inst) {
    enum { USUAL = 1000, SELDOM = 1 };
    spirv_module *module = flow->module;
    bool has_fallback = inst->construct->has_fallback, was_in_fallback = flow->writer->is_in_fallback;
    spirv_id end = flow->destinations[inst->id].end = spirv_new_id(module), labels[2];
    for (uint32_t arm = 0; arm < 2; arm++)
        labels[arm] = is_empty(inst, arm) && (arm == 0 || labels[0] != end) ? end : spirv_new_id(module);
    nest(flow);
    spirv_do(module, OpSelectionMerge, WORDS(end, has_fallback ? SelectionControlDontFlattenMask : 0));
    const uint32_t operands[] = {spirv_id_of(flow->writer, inst->operands[0]), labels[0], labels[1], USUAL, SELDOM};
    spirv_do(module, OpBranchConditional, operands, has_fallback ? 5 : 3);
    for (uint32_t arm = 0; arm < 2; arm++) {
        if (labels[arm] == end) continue;
        flow->writer->is_in_fallback |= has_fallback && arm == 1;
        spirv_begin_block(module, labels[arm]);
        write_region(flow, &inst->construct->regions[arm], inst, false);
    }
    flow->writer->is_in_fallback = was_in_fallback;
    flow->nesting--;
    spirv_begin_block(module, end);
}

// Defines the value again, combined with a zero that the driver cannot see.
static void hide(spirv_writer *writer, const ir_value *value) {
    plait_scalar integer = ir_scalar_width(value->type) == 64 ? PLAIT_U64 : PLAIT_U32;
    spirv_id zero = spirv_hidden_zero(writer), bits = spirv_bits_of(writer, value->type, spirv_id_of(writer, value));
    if (integer == PLAIT_U64) zero = spirv_unary(&writer->module, OpUConvert, integer, zero);
    bits = spirv_binary(&writer->module, OpBitwiseXor, integer, bits, zero);
    spirv_define(writer, value, spirv_from_bits(writer, value->type, bits));
}

static void hide_irregular_counters(const flow_writer *flow, const ir_inst *loop) {
    for (uint32_t i = 0; i < loop->operand_count; i++)
        if (flow->hidden[loop->construct->parameters[i].id]) hide(flow->writer, &loop->construct->parameters[i]);
}

static void write_loop(flow_writer *flow, const ir_inst *loop) {
    spirv_writer *writer = flow->writer;
    const ir_value *parameters = loop->construct->parameters;
    destination *to = &flow->destinations[loop->id];
    bool was_in_loop = writer->is_in_loop, outer_branches = writer->loop_branches;
    declare_carriers(flow, StorageClassFunction, parameters, loop->operand_count);
    pass_values(flow, loop);
    writer->is_in_loop = true;
    writer->loop_branches = ir_loop_branches(loop);
    to->scopes[0] = to->scopes[1] = open_scope(flow, SCOPE_LOOP);
    receive_values(flow, parameters, parameters, loop->operand_count);
    hide_irregular_counters(flow, loop);
    if (flow->has_wrappers) to->scopes[1] = open_scope(flow, SCOPE_WRAPPER);
    write_region(flow, loop->construct->regions, loop, true);
    if (flow->has_wrappers) close_scope(flow);
    if (flow->has_wrappers) branch(flow, flow->scope->latch);
    close_scope(flow);
    writer->is_in_loop = was_in_loop;
    writer->loop_branches = outer_branches;
}

static void write_construct(flow_writer *flow, const ir_inst *inst) {
    declare_carriers(flow, StorageClassFunction, inst->results, inst->result_count);
    if (inst->op == IR_LOOP) {
        write_loop(flow, inst);
    } else if (inst->op == IR_IF && !ir_has_inner_breaks(inst)) {
        write_if(flow, inst);
    } else {
        scope *own = open_scope(flow, flow->has_wrappers ? SCOPE_WRAPPER : SCOPE_SWITCH);
        flow->destinations[inst->id].scopes[0] = own;
        if (inst->op == IR_BLOCK) write_region(flow, inst->construct->regions, inst, true);
        if (inst->op == IR_IF) write_if(flow, inst);
        if (inst->op == IR_IF) jump_to(flow, own, false, true);
        close_scope(flow);
    }
    receive_values(flow, inst->results, inst->results, inst->result_count);
}

static void write_call(flow_writer *flow, const ir_inst *call) {
    spirv_id nothing = spirv_declare(flow->module, OpTypeVoid, 0, NULL, 0);
    pass_values(flow, call);
    spirv_value(flow->module, OpFunctionCall, nothing, WORDS(flow->functions[call->target->id]));
    receive_values(flow, call->target->results, call->results, call->result_count);
}

static void write_instruction(flow_writer *flow, const ir_inst *inst) {
    spirv_writer *writer = flow->writer;
    if (ir_op_is_pure(inst->op)) {
        spirv_define(writer, inst->results, spirv_write_pure(writer, inst));
        if (flow->hidden[inst->results->id]) hide(writer, inst->results);
        return;
    }
    if (ir_op_is_matrix(inst->op)) return spirv_write_matrix_op(writer, inst);
    if (ir_op_is_access(inst->op)) return spirv_write_access(writer, inst);
    if (ir_op_is_subgroup_call(inst->op)) return spirv_write_subgroup_call(writer, inst);
    if (ir_is_workgroup_barrier(inst)) return spirv_write_barrier(writer, ScopeWorkgroup, inst->immediate);
    if (inst->op == IR_BARRIER)
        return spirv_write_barrier(writer, ScopeSubgroup, IR_BARRIER_WORKGROUP | IR_BARRIER_STORAGE);
    if (inst->op == IR_CALL) return write_call(flow, inst);
    if (inst->op == IR_LENGTH) return spirv_define(writer, inst->results, spirv_length(writer, inst->variable));
    INVARIANT(ir_ops[inst->op].rule == IR_RULE_ID);
    spirv_define(writer, inst->results, spirv_invocation_id(writer, inst->op, inst->immediate));
}

// All but the region's jump. An instruction that a pass made has no line, and counts as part of the line before it.
static void write_instructions(flow_writer *flow, const ir_region *region) {
    for (const ir_inst *inst = region->first;; inst = inst->next) {
        if (inst->line) flow->module->line = inst->line;
        if (inst == region->last) return;
        (ir_is_construct(inst) ? write_construct : write_instruction)(flow, inst);
    }
}

// Functions

static void begin_function(flow_writer *flow, spirv_id id) {
    spirv_begin_function(flow->module, id);
    spirv_forget_inputs(flow->writer);
    flow->scope = NULL;
    flow->leaving = 0;
    flow->whole = open_scope(flow, SCOPE_FUNCTION);
}

static void end_function(flow_writer *flow, const ir_region *body) {
    if (flow->has_wrappers) flow->whole = open_scope(flow, SCOPE_WRAPPER);
    write_region(flow, body, NULL, true);
    if (flow->has_wrappers) close_scope(flow);
    if (flow->has_wrappers) spirv_do(flow->module, OpReturn, NULL, 0);
    spirv_end_function(flow->module);
}

// Its parameters and results are private variables, since SPIR-V allows few of the first and one of the second.
static void write_function(flow_writer *flow, const ir_inst *function) {
    const ir_value *parameters = function->construct->parameters;
    declare_carriers(flow, StorageClassPrivate, parameters, function->operand_count);
    declare_carriers(flow, StorageClassPrivate, function->results, function->result_count);
    begin_function(flow, flow->functions[function->id] = spirv_new_id(flow->module));
    receive_values(flow, parameters, parameters, function->operand_count);
    end_function(flow, function->construct->regions);
}

void spirv_write_functions(spirv_writer *writer, void (*start)(spirv_writer *writer)) {
    const ir_kernel *kernel = writer->kernel;
    flow_writer flow = {writer,
                        &writer->module,
                        writer->target->spirv.is_lavapipe && lavapipe_needs_wrappers(writer->scratch, kernel),
                        ARENA_NEW(writer->scratch, bool, kernel->value_count),
                        ARENA_NEW(writer->scratch, spirv_id, kernel->value_count),
                        ARENA_NEW(writer->scratch, spirv_id, kernel->body.first->id),
                        .destinations = ARENA_NEW(writer->scratch, destination, kernel->inst_count)};
    mark_irregular_counters(writer->scratch, kernel, true, flow.hidden);
    mark_scaled_sign_extensions(writer->scratch, kernel, flow.hidden);
    writer->module.line = kernel->line;
    writer->is_in_loop = true;
    for (size_t i = 0; i < kernel->functions.count; i++) write_function(&flow, kernel->functions.items[i]);
    writer->module.line = kernel->line;
    writer->is_in_loop = false;
    begin_function(&flow, writer->module.entry);
    start(writer);
    end_function(&flow, &kernel->body);
}
