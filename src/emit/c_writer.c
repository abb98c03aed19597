// A kernel's body as C statements: lines, control flow, and the values that jumps carry.
#include "emit/c_writer.h"

#include <inttypes.h>

enum { MAX_INDENT = 16 }; // so that the text stays linear in the kernel's size

static const unsigned char common_prelude[] = {
#include "embedded/common.h.inc"
};

c_writer c_writer_begin(arena *memory, arena *scratch, const c_dialect *dialect, const unsigned char *prelude,
                        const ir_kernel *kernel, const ir_signature *signature) {
    c_writer writer = {.dialect = dialect,
                       .kernel = kernel,
                       .signature = signature,
                       .out = {.memory = memory},
                       .scratch = scratch,
                       .jumped_to = ARENA_NEW(scratch, bool, kernel->inst_count)};
    text_format(&writer.out, "%s\n%s\n", common_prelude, prelude);
    return writer;
}

void c_line(c_writer *writer, const char *format, ...) {
    if (format[0] == '}') writer->indent--;
    text_format(&writer->out, "%*s", 4 * (int)(writer->indent < MAX_INDENT ? writer->indent : MAX_INDENT), "");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&writer->out, format, arguments);
    va_end(arguments);
    if (writer->out.bytes[writer->out.size - 1] == '{') writer->indent++;
    text_append(&writer->out, "\n", 1);
}

void c_declare_variables(c_writer *writer, ir_space space, const char *base) {
    ir_inst_list all = ir_list_instructions(writer->scratch, writer->kernel);
    bool *declared = ARENA_NEW(writer->scratch, bool, writer->kernel->variables.count);
    for (size_t i = 0; i < all.count; i++) {
        const ir_variable *variable = ir_op_is_access(all.items[i]->op) ? all.items[i]->variable : NULL;
        if (!variable || variable->space != space || declared[variable->index]) continue;
        declared[variable->index] = true;
        c_line(writer, "char *const m%" PRIu32 " = %s + %" PRIu64 ";", variable->index, base,
               writer->signature->locations[variable->index]);
    }
}

static const char *invocation_value(c_writer *writer, const ir_inst *inst) {
    static const char *const names[IR_OP_COUNT] = {[IR_GLOBAL_ID] = "global",
                                                   [IR_LOCAL_ID] = "local",
                                                   [IR_WORKGROUP_ID] = "group",
                                                   [IR_WORKGROUP_COUNT] = "groups"};
    if (inst->op == IR_LENGTH) return text_of(writer->scratch, "m%" PRIu32 "_length", inst->variable->index);
    if (inst->op == IR_LOCAL_INDEX || ir_op_is_subgroup_id(inst->op)) return ir_ops[inst->op].name;
    return text_of(writer->scratch, "%s_%c", names[inst->op], "xyz"[inst->immediate]);
}

// A parameter that is passed on to another must be read before any is assigned.
static void carry_values(c_writer *writer, const ir_inst *jump) {
    const ir_inst *target = jump->target;
    const ir_value *receivers = jump->op == IR_BREAK ? target->results : target->construct->parameters;
    for (int assigning = 0; assigning < 2; assigning++) {
        for (uint32_t i = 0; i < jump->operand_count; i++) {
            const ir_value *given = jump->operands[i];
            if (given == &receivers[i]) continue;
            const char *value = c_value(writer, given);
            if (jump->op == IR_CONTINUE && given->definition == target) {
                const char *saved = text_of(writer->scratch, "was%" PRIu32 "_%" PRIu32, jump->id, i);
                if (!assigning) c_line(writer, "%s %s = %s;", c_type(given->type), saved, value);
                value = saved;
            }
            if (assigning) c_line(writer, "%s = %s;", c_value(writer, &receivers[i]), value);
        }
    }
}

// `owner` is the construct whose region ends here.
static void write_jump(c_writer *writer, const ir_inst *jump, const ir_inst *owner) {
    if (jump->op == IR_RETURN) {
        if (owner) c_line(writer, "%s", writer->dialect->return_statement);
        return;
    }
    INVARIANT(owner); // only a return ends the kernel's own region
    carry_values(writer, jump);
    if (jump->target == owner && (jump->op == IR_CONTINUE) == (owner->op == IR_LOOP)) return;
    if (jump->target == writer->loop) {
        c_line(writer, jump->op == IR_BREAK ? "break;" : "continue;");
    } else if (jump->op == IR_CONTINUE) {
        c_line(writer, "goto again%" PRIu32 ";", jump->target->id);
    } else {
        c_line(writer, "goto after%" PRIu32 ";", jump->target->id);
        writer->jumped_to[jump->target->id] = true;
    }
}

static void write_region(c_writer *writer, const ir_region *region, const ir_inst *owner);

static void write_if(c_writer *writer, const ir_inst *inst) {
    const ir_region *arms = inst->construct->regions;
    bool empty[2];
    for (uint32_t i = 0; i < 2; i++)
        empty[i] = arms[i].first == arms[i].last && ir_falls_through(inst, i) && inst->result_count == 0;
    c_line(writer, "if (%s%s) {", empty[0] ? "!" : "", c_value(writer, inst->operands[0]));
    if (!empty[0]) write_region(writer, &arms[0], inst);
    if (!empty[0] && !empty[1]) c_line(writer, "} else {");
    if (!empty[1]) write_region(writer, &arms[1], inst);
}

static void write_loop(c_writer *writer, const ir_inst *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        c_line(writer, "%s = %s;", c_definition(writer, &inst->construct->parameters[i]),
               c_value(writer, inst->operands[i]));
    }
    const ir_inst *outer = writer->loop;
    writer->loop = inst;
    c_line(writer, "for (;;) {");
    if (!ir_loop_latch(inst)) c_line(writer, "again%" PRIu32 ":;", inst->id);
    write_region(writer, &inst->construct->regions[0], inst);
    writer->loop = outer;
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
    if (writer->jumped_to[inst->id]) c_line(writer, "after%" PRIu32 ":;", inst->id);
}

static void write_region(c_writer *writer, const ir_region *region, const ir_inst *owner) {
    for (const ir_inst *inst = region->first; inst != region->last; inst = inst->next) {
        if (ir_op_is_access(inst->op)) {
            writer->dialect->access(writer, inst);
        } else if (inst->op == IR_BARRIER) {
            writer->dialect->barrier(writer, inst);
        } else if (ir_op_is_subgroup_call(inst->op)) {
            writer->dialect->subgroup_call(writer, inst);
        } else if (ir_is_construct(inst)) {
            write_construct(writer, inst);
        } else {
            c_line(writer, "%s = %s;", c_definition(writer, inst->results),
                   ir_op_is_pure(inst->op) ? c_expression(writer, inst) : invocation_value(writer, inst));
        }
    }
    write_jump(writer, region->last, owner);
}

void c_write_body(c_writer *writer) {
    write_region(writer, &writer->kernel->body, NULL);
}
