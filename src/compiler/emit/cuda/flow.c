// A kernel's body as CUDA statements: control flow, the values that jumps carry, barriers and subgroup calls.
#include <inttypes.h>

#include "compiler/emit/cuda/writer.h"
#include "compiler/emit/irregular_counters.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/uniformity.h"

// A barrier that is not proved uniform uses __barrier_sync(), which counts threads at whichever barrier they wait. So
// it cannot hang when some threads take another path.
static void write_barrier(c_writer *writer) {
    if (cuda_of(writer)->subset)
        return c_line(writer, "__barrier_sync_count(1, %" PRIu64 ");", cuda_of(writer)->subset);
    c_line(writer, cuda_of(writer)->barriers_are_uniform ? "__syncthreads();" : "__barrier_sync(0);");
}

// Each call names the whole warp. __activemask() would tell only which lanes happen to be together.
static void write_subgroup_call(c_writer *writer, const ir_inst *call) {
    const char *name = ir_ops[call->op].name, *x = c_value(writer, call->operands[0]);
    const char *result = c_definition(writer, call->results);
    if (ir_op_combines(call->op)) {
        plait_scalar type = call->results->type;
        const char *cast = call->immediate == IR_MIN || call->immediate == IR_MAX ? c_signed_type(type) : c_type(type);
        const char *identity = c_value(writer, &(ir_value){.type = type, .bits = ir_identity(call->immediate, type)});
        c_line(writer, "%s = %s(by_%s(), warp, (%s)%s, (%s)%s, subgroup_lane);", result, name,
               ir_ops[call->immediate].name, cast, x, cast, identity);
    } else if (call->op == IR_SUBGROUP_SHUFFLE) {
        c_line(writer, "%s = %s(warp, %s, %s);", result, name, x, c_value(writer, call->operands[1]));
    } else {
        c_line(writer, "%s = %s(warp, %s);", result, name, x);
    }
    for (uint32_t i = 1; i < call->result_count; i++)
        c_line(writer, "%s = 0;", c_definition(writer, &call->results[i]));
}

static const char *invocation_value(c_writer *writer, const ir_inst *inst) {
    static const char *const names[IR_OP_COUNT] = {[IR_GLOBAL_ID] = "global",
                                                   [IR_LOCAL_ID] = "local",
                                                   [IR_WORKGROUP_ID] = "group",
                                                   [IR_WORKGROUP_COUNT] = "groups"};
    if (inst->op == IR_LENGTH) return text_of(writer->scratch, "m%" PRIu32 "_length", inst->variable->index);
    if (inst->op == IR_LOCAL_INDEX) return ir_ops[inst->op].name;
    return text_of(writer->scratch, "%s_%c", names[inst->op], "xyz"[inst->immediate]);
}

// A parameter that is passed on to another must be read before any is assigned.
static void carry_values(c_writer *writer, const ir_inst *jump) {
    const ir_value *receivers = ir_receivers(jump);
    for (int assigning = 0; assigning < 2; assigning++) {
        for (uint32_t i = 0; i < jump->operand_count; i++) {
            const ir_value *given = jump->operands[i];
            if (given == &receivers[i]) continue;
            const char *value = c_value(writer, given);
            if (jump->op == IR_CONTINUE && given->definition == jump->target) {
                const char *saved = text_of(writer->scratch, "was%" PRIu32 "_%" PRIu32, jump->id, i);
                if (!assigning) c_line(writer, "%s %s = %s;", c_type(given->type), saved, value);
                value = saved;
            }
            if (assigning) c_line(writer, "%s = %s;", c_value(writer, &receivers[i]), value);
        }
    }
}

static void write_return(c_writer *writer, const ir_inst *jump) {
    text results = {.arena = writer->scratch};
    text_format(&results, "return {");
    for (uint32_t i = 0; i < jump->operand_count; i++)
        text_format(&results, "%s%s", i ? ", " : "", c_value(writer, jump->operands[i]));
    c_line(writer, "%s};", results.bytes);
}

// `owner` is the construct whose region ends here.
static void write_jump(c_writer *writer, const ir_inst *jump, const ir_inst *owner) {
    if (jump->op == IR_RETURN) {
        if (owner) c_line(writer, ir_is_in_function(writer->kernel, jump) ? "return {};" : "return;");
        return;
    }
    INVARIANT(owner); // only a return ends the kernel's own region
    if (jump->target->op == IR_FUNCTION) return write_return(writer, jump);
    carry_values(writer, jump);
    if (jump->target == owner && (jump->op == IR_CONTINUE) == (owner->op == IR_LOOP)) return;
    if (jump->target == cuda_of(writer)->loop) {
        c_line(writer, jump->op == IR_BREAK ? "break;" : "continue;");
    } else if (jump->op == IR_CONTINUE) {
        c_line(writer, "goto again%" PRIu32 ";", jump->target->id);
    } else {
        c_line(writer, "goto after%" PRIu32 ";", jump->target->id);
        cuda_of(writer)->jumped_to[jump->target->id] = true;
    }
}

static void write_region(c_writer *writer, const ir_region *region, const ir_inst *owner);

static void write_with_fallback(c_writer *writer, const ir_inst *inst) {
    bool was_in_fallback = cuda_of(writer)->is_in_fallback;
    c_line(writer, "if (__builtin_expect(%s, 1)) {", c_value(writer, inst->operands[0]));
    write_region(writer, &inst->construct->regions[0], inst);
    c_line(writer, "} else {");
    cuda_of(writer)->is_in_fallback = true;
    write_region(writer, &inst->construct->regions[1], inst);
    cuda_of(writer)->is_in_fallback = was_in_fallback;
}

static void write_if(c_writer *writer, const ir_inst *inst) {
    const ir_region *arms = inst->construct->regions;
    bool empty[2];
    for (uint32_t i = 0; i < 2; i++)
        empty[i] = arms[i].first == arms[i].last && ir_falls_through(inst, i) && inst->result_count == 0;
    if (inst->construct->has_fallback) return write_with_fallback(writer, inst);
    c_line(writer, "if (%s%s) {", empty[0] ? "!" : "", c_value(writer, inst->operands[0]));
    if (!empty[0]) write_region(writer, &arms[0], inst);
    if (!empty[0] && !empty[1]) c_line(writer, "} else {");
    if (!empty[1]) write_region(writer, &arms[1], inst);
}

// ptxas, the back end of NVRTC, miscounts only loops over integers.
static bool may_be_miscounted(c_writer *writer, const ir_inst *loop) {
    for (const ir_value *each = loop->construct->parameters; each < loop->construct->parameters + loop->operand_count;
         each++)
        if (cuda_of(writer)->is_irregular[each->id] && ir_scalar_is(each->type, IR_CLASS_INTEGER)) return true;
    return false;
}

// With a pragma, NVRTC's front end does the unrolling, and ptxas leaves the loop alone. A fallback seldom runs.
static void write_unrolling(c_writer *writer, const ir_inst *loop) {
    enum { MAX_SIZE = 48, COPIES = 4 };
    if (cuda_of(writer)->is_in_fallback) return c_line(writer, "#pragma unroll 1");
    if (may_be_miscounted(writer, loop))
        c_line(writer, "#pragma unroll %d", ir_last_id(loop) - loop->id <= MAX_SIZE ? COPIES : 1);
}

static void write_loop(c_writer *writer, const ir_inst *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        c_line(writer, "%s = %s;", c_definition(writer, &inst->construct->parameters[i]),
               c_value(writer, inst->operands[i]));
    }
    const ir_inst *outer = cuda_of(writer)->loop;
    bool outer_branches = cuda_of(writer)->loop_branches;
    cuda_of(writer)->loop = inst;
    cuda_of(writer)->loop_branches = ir_loop_branches(inst);
    write_unrolling(writer, inst);
    c_line(writer, "for (;;) {");
    if (!ir_loop_latch(inst)) c_line(writer, "again%" PRIu32 ":;", inst->id);
    write_region(writer, &inst->construct->regions[0], inst);
    cuda_of(writer)->loop = outer;
    cuda_of(writer)->loop_branches = outer_branches;
}

static void write_construct(c_writer *writer, const ir_inst *inst) {
    for (uint32_t i = 0; i < inst->result_count; i++) c_line(writer, "%s;", c_definition(writer, &inst->results[i]));
    if (inst->op == IR_IF) {
        write_if(writer, inst);
    } else if (inst->op == IR_LOOP) {
        write_loop(writer, inst);
    } else {
        c_line(writer, "{");
        write_region(writer, &inst->construct->regions[0], inst);
    }
    c_line(writer, "}");
    if (cuda_of(writer)->jumped_to[inst->id]) c_line(writer, "after%" PRIu32 ":;", inst->id);
}

// An instruction that a pass made has no line, and counts as part of the line before it.
static void follow_source(c_writer *writer, const ir_inst *inst) {
    if (writer->source_line && inst->line) writer->source_line = inst->line;
}

static void write_region(c_writer *writer, const ir_region *region, const ir_inst *owner) {
    for (const ir_inst *inst = region->first; inst != region->last; inst = inst->next) {
        follow_source(writer, inst);
        if (ir_op_is_matrix(inst->op)) {
            cuda_write_matrix_op(writer, inst);
        } else if (inst->op == IR_CALL) {
            cuda_write_call(writer, inst);
        } else if (ir_op_is_access(inst->op)) {
            cuda_write_access(writer, inst);
        } else if (ir_is_workgroup_barrier(inst)) {
            write_barrier(writer);
        } else if (inst->op == IR_AWAIT_STORES) {
            c_line(writer, "await_stores<%" PRIu32 ">();", inst->immediate);
        } else if (inst->op == IR_BARRIER) {
            c_line(writer, "__syncwarp(warp);");
        } else if (ir_op_is_subgroup_call(inst->op)) {
            write_subgroup_call(writer, inst);
        } else if (ir_is_construct(inst)) {
            write_construct(writer, inst);
        } else if (ir_op_is_pure(inst->op)) {
            cuda_write_pure(writer, inst);
        } else {
            c_line(writer, "%s = %s;", c_definition(writer, inst->results), invocation_value(writer, inst));
        }
        cuda_write_reciprocals(writer, inst);
    }
    follow_source(writer, region->last);
    write_jump(writer, region->last, owner);
}

static bool are_barriers_uniform(const c_writer *writer) {
    if (!writer->signature->has_barriers) return true;
    ir_uniformity uniformity = ir_find_uniformity(writer->scratch, writer->kernel);
    ir_inst_list all = ir_list_instructions(writer->scratch, writer->kernel);
    for (size_t i = 0; i < all.count; i++)
        if (ir_is_workgroup_barrier(all.items[i]) && !ir_is_converged(&uniformity, all.items[i])) return false;
    return true;
}

void cuda_prepare_statements(c_writer *writer) {
    cuda_writer *own = cuda_of(writer);
    own->merged = own->subset
                      ? ARENA_NEW(writer->scratch, const merged_access *, writer->kernel->inst_count)
                      : merge_accesses(writer->scratch, writer->kernel, writer->signature, own->assumptions, false);
    own->uses = cuda_find_uses(writer);
    own->is_irregular = ARENA_NEW(writer->scratch, bool, writer->kernel->value_count);
    mark_irregular_counters(writer->scratch, writer->kernel, false, own->is_irregular);
    own->is_touched = ARENA_NEW(writer->scratch, bool, writer->kernel->variables.count);
    own->barriers_are_uniform = are_barriers_uniform(writer);
    own->jumped_to = ARENA_NEW(writer->scratch, bool, writer->kernel->inst_count);
}

void cuda_write_statements(c_writer *writer, const ir_inst *function) {
    write_region(writer, function ? function->construct->regions : &writer->kernel->body, function);
}
