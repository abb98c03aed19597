// A kernel's body as WGSL statements.
//
// The IR can break out of any construct, but WGSL's `break` leaves only one loop or switch. So an IR block becomes a
// switch of one case, and a jump that goes further stores its target in the variable `leaving`, which is tested after
// each scope on the way out.
//
// On lavapipe, jumps may have to leave by wrappers; see lavapipe.h.
#include <inttypes.h>

#include "compiler/emit/wgsl/writer.h"

enum {
    MAX_INDENT = 16, // so that the text stays linear in the kernel's size
    MAX_BRACES = 56, // nested in one function, well within the 127 that WGSL allows
};

// What one statement can leave: a loop, a switch, a wrapper or a function.
typedef struct wgsl_scope {
    const ir_inst *construct; // NULL for a function, and for a wrapper that stands inside a loop or a function
    bool is_wrapper;
    const ir_inst *last; // the jump that ends such a wrapper
    struct wgsl_scope *outer;
    uint32_t depth;
    uint32_t reach; // the least depth that a noted jump from inside goes to
    bool noted[2];  // a break, or a continue, is on its way here
} wgsl_scope;

void wgsl_line(wgsl_writer *writer, const char *format, ...) {
    if (format[0] == '}') writer->indent--;
    text_format(&writer->out, "%*s", 2 * (int)(writer->indent < MAX_INDENT ? writer->indent : MAX_INDENT), "");
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&writer->out, format, arguments);
    va_end(arguments);
    writer->indent += writer->out.bytes[writer->out.size - 1] == '{';
    text_append(&writer->out, "\n", 1);
}

void wgsl_var(wgsl_writer *writer, const char *name, const char *type) {
    // Without an initialiser, wgpu would let it keep its value from a loop's last iteration.
    if (!writer->is_deep) wgsl_line(writer, "var %s = %s();", name, type);
    if (writer->is_deep) text_format(&writer->module, "var<private> %s: %s;\n", name, type);
}

void wgsl_let(wgsl_writer *writer, const char *name, const char *type, const char *value) {
    if (writer->is_deep) wgsl_var(writer, name, type);
    wgsl_line(writer, "%s%s = %s;", writer->is_deep ? "" : "let ", name, value);
}

void wgsl_define(wgsl_writer *writer, const ir_value *value, const char *expression) {
    if (writer->hidden[value->id]) expression = wgsl_hide(writer, value->type, expression);
    wgsl_let(writer, wgsl_value(writer, value), ir_scalars[value->type].name, expression);
}

static bool needs_switch(const ir_inst *construct) {
    return construct->op != IR_LOOP && ir_has_inner_breaks(construct);
}

static bool is_deeper_than(const ir_region *region, int braces, bool has_wrappers) {
    for (const ir_inst *inst = region->first; inst && braces >= 0; inst = inst->next) {
        for (uint32_t i = 0; i < ir_region_count(inst); i++) {
            int own = (inst->op != IR_BLOCK) + 2 * needs_switch(inst) + (has_wrappers && inst->op == IR_LOOP);
            if (is_deeper_than(&inst->construct->regions[i], braces - own, has_wrappers)) return true;
        }
    }
    return braces < 0;
}

bool wgsl_nests_deeply(const ir_kernel *kernel, bool has_wrappers) {
    return is_deeper_than(&kernel->body, MAX_BRACES - has_wrappers, has_wrappers);
}

// Scopes and jumps

static const char *leave(const wgsl_scope *scope) {
    return scope->construct || scope->is_wrapper ? "break;" : "return;";
}

static uint32_t code_of(const wgsl_scope *target, bool continues) {
    return 2 * target->depth + 1 + continues;
}

static void open_scope(wgsl_writer *writer, wgsl_scope *scope, const ir_inst *construct) {
    uint32_t depth = writer->scope ? writer->scope->depth + 1 : 0;
    *scope = (wgsl_scope){.construct = construct, .outer = writer->scope, .depth = depth, .reach = depth};
    if (construct) writer->scopes[construct->id] = scope;
    writer->scope = scope;
}

// Takes each noted jump that came out of the scope one scope further.
static void close_scope(wgsl_writer *writer, const wgsl_scope *closed) {
    wgsl_scope *scope = writer->scope = closed->outer;
    for (int continues = 0; continues < 2 && closed->reach <= scope->depth; continues++) {
        if (!scope->noted[continues]) continue;
        wgsl_line(writer, "if leaving == %" PRIu32 "u { leaving = 0u; %s }", code_of(scope, continues),
                  continues ? "continue;" : leave(scope));
        scope->noted[continues] = false;
    }
    if (closed->reach >= scope->depth) return;
    wgsl_line(writer, "if leaving != 0u { %s }", leave(scope));
    if (closed->reach < scope->reach) scope->reach = closed->reach;
}

// Whether a plain `continue`, `break` or `return` reaches the target.
static bool is_within_reach(const wgsl_scope *from, const wgsl_scope *target, ir_op jump) {
    for (; from != target; from = from->outer)
        if (jump == IR_BREAK || !from->construct || from->is_wrapper ||
            (jump == IR_CONTINUE && from->construct->op == IR_LOOP))
            break;
    return from == target;
}

static const char *receiver(wgsl_writer *writer, const ir_inst *target, bool is_parameter, uint32_t index) {
    if (!is_parameter) return wgsl_value(writer, &target->results[index]);
    return text_of(writer->scratch, "next%" PRIu32, target->construct->parameters[index].id);
}

// `owner` is the construct whose region ends here.
static void write_jump(wgsl_writer *writer, const ir_inst *jump, const ir_inst *owner) {
    bool continues = jump->op == IR_CONTINUE;
    for (uint32_t i = 0; i < jump->operand_count; i++) {
        const char *given = wgsl_value(writer, jump->operands[i]);
        if (!continues && writer->hidden[jump->target->results[i].id])
            given = wgsl_hide(writer, jump->operands[i]->type, given);
        wgsl_line(writer, "%s = %s;", receiver(writer, jump->target, continues, i), given);
    }
    if (jump->target == owner && (!owner || continues == (owner->op == IR_LOOP))) return;
    wgsl_scope *from = writer->scope, *target = jump->target ? writer->scopes[jump->target->id] : from;
    while (!jump->target && target->outer) target = target->outer;
    if (is_within_reach(from, target, jump->op)) {
        wgsl_line(writer, "%s;", ir_ops[jump->op].name);
        return;
    }
    target->noted[continues] = true;
    if (target->depth < from->reach) from->reach = target->depth;
    wgsl_line(writer, "leaving = %" PRIu32 "u;", code_of(target, continues));
    // A wrapper that ended in a plain `break` would show that it runs once.
    bool ends_wrapper = from->is_wrapper && (from->construct ? from->construct == owner : from->last == jump);
    if (!ends_wrapper) wgsl_line(writer, "%s", leave(from));
}

// Constructs

static void write_region(wgsl_writer *writer, const ir_region *region, const ir_inst *owner);

static void open_wrapper(wgsl_writer *writer, wgsl_scope *scope, const ir_inst *construct) {
    open_scope(writer, scope, construct);
    scope->is_wrapper = writer->has_loops = true;
    wgsl_line(writer, "loop {");
}

static void close_wrapper(wgsl_writer *writer, const wgsl_scope *scope) {
    wgsl_line(writer, "if %s == 0u { break; }", wgsl_opaque_zero(writer));
    wgsl_line(writer, "}");
    close_scope(writer, scope);
}

// The body of a loop or a function.
static void write_body(wgsl_writer *writer, const ir_region *region, const ir_inst *owner) {
    if (!writer->has_wrappers) {
        write_region(writer, region, owner);
        return;
    }
    wgsl_scope wrapper;
    open_wrapper(writer, &wrapper, NULL);
    wrapper.last = region->last;
    write_region(writer, region, owner);
    close_wrapper(writer, &wrapper);
}

// Adds the region to the module as the function partN, by its first id. Returns its scope, which is still open.
static const wgsl_scope *write_part(wgsl_writer *writer, const ir_region *region, const ir_inst *owner) {
    text caller = writer->out;
    uint32_t indent = writer->indent;
    wgsl_scope *scope = ARENA_NEW(writer->scratch, wgsl_scope, 1);
    open_scope(writer, scope, NULL);
    writer->out = (text){.arena = writer->scratch};
    writer->indent = 0;
    wgsl_line(writer, "fn part%" PRIu32 "() {", region->first->id);
    write_body(writer, region, owner);
    wgsl_line(writer, "}");
    text_append(&writer->module, writer->out.bytes, writer->out.size);
    writer->out = caller;
    writer->indent = indent;
    return scope;
}

static void write_as_function(wgsl_writer *writer, const ir_region *region, const ir_inst *owner) {
    const wgsl_scope *scope = write_part(writer, region, owner);
    wgsl_line(writer, "part%" PRIu32 "();", region->first->id);
    close_scope(writer, scope);
}

static void declare_values(wgsl_writer *writer, const ir_value *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        wgsl_var(writer, wgsl_value(writer, &values[i]), ir_scalars[values[i].type].name);
}

// Its parameters and results are private variables, as all the values of a kernel with several functions are.
static void write_function(wgsl_writer *writer, const ir_inst *function) {
    declare_values(writer, function->construct->parameters, function->operand_count);
    declare_values(writer, function->results, function->result_count);
    write_part(writer, function->construct->regions, function);
    writer->scope = NULL;
}

// rounding.c looks at one function at a time, so the driver must not see through a call.
static const char *passed_value(wgsl_writer *writer, const ir_value *value) {
    const char *name = wgsl_value(writer, value);
    return ir_scalar_is(value->type, IR_CLASS_FLOAT) ? wgsl_hide(writer, value->type, name) : name;
}

static void write_call(wgsl_writer *writer, const ir_inst *call) {
    for (uint32_t i = 0; i < call->operand_count; i++)
        wgsl_line(writer, "%s = %s;", wgsl_value(writer, &ir_receivers(call)[i]),
                  passed_value(writer, call->operands[i]));
    wgsl_line(writer, "part%" PRIu32 "();", call->target->construct->regions->first->id);
    for (uint32_t i = 0; i < call->result_count; i++)
        wgsl_define(writer, &call->results[i], passed_value(writer, &call->target->results[i]));
}

static void write_if(wgsl_writer *writer, const ir_inst *inst) {
    const char *condition = wgsl_value(writer, inst->operands[0]);
    uint32_t written = 0;
    for (uint32_t arm = 0; arm < 2; arm++) {
        const ir_region *region = &inst->construct->regions[arm];
        if (region->first == region->last && ir_falls_through(inst, arm) && !inst->result_count) continue;
        if (written++) {
            wgsl_line(writer, "} else {");
        } else {
            wgsl_line(writer, "if %s%s {", arm ? "!" : "", condition);
        }
        write_region(writer, region, inst);
    }
    if (written) wgsl_line(writer, "}");
}

static void write_loop(wgsl_writer *writer, const ir_inst *loop) {
    const ir_value *parameters = loop->construct->parameters;
    for (uint32_t i = 0; i < loop->operand_count; i++) {
        wgsl_var(writer, receiver(writer, loop, true, i), ir_scalars[parameters[i].type].name);
        wgsl_line(writer, "%s = %s;", receiver(writer, loop, true, i), wgsl_value(writer, loop->operands[i]));
    }
    writer->has_loops = true;
    wgsl_line(writer, "loop {");
    for (uint32_t i = 0; i < loop->operand_count; i++)
        wgsl_define(writer, &parameters[i], receiver(writer, loop, true, i));
    write_body(writer, &loop->construct->regions[0], loop);
    wgsl_line(writer, "}");
}

static void write_construct(wgsl_writer *writer, const ir_inst *inst) {
    declare_values(writer, inst->results, inst->result_count);
    wgsl_scope *scope = ARENA_NEW(writer->scratch, wgsl_scope, 1);
    bool is_wrapper = needs_switch(inst) && writer->has_wrappers, is_switch = needs_switch(inst) && !is_wrapper;
    bool is_scope = is_switch || inst->op == IR_LOOP;
    if (is_wrapper) open_wrapper(writer, scope, inst);
    if (is_scope) open_scope(writer, scope, inst);
    if (is_switch) wgsl_line(writer, "switch 0 {");
    if (is_switch) wgsl_line(writer, "default {");
    if (inst->op == IR_IF) write_if(writer, inst);
    if (inst->op == IR_LOOP) write_loop(writer, inst);
    if (inst->op == IR_BLOCK) write_region(writer, &inst->construct->regions[0], inst);
    for (int i = 0; is_switch && i < 2; i++) wgsl_line(writer, "}");
    if (is_scope) close_scope(writer, scope);
    if (is_wrapper) close_wrapper(writer, scope);
}

static const char *invocation_value(wgsl_writer *writer, const ir_inst *inst) {
    uint32_t axis = inst->immediate;
    if (ir_op_is_subgroup_id(inst->op))
        return text_of(writer->scratch, "subgroup.%c", "xyzw"[inst->op - IR_SUBGROUP_SIZE]);
    switch (inst->op) {
    case IR_LENGTH: return wgsl_length(writer, inst->variable);
    case IR_LOCAL_INDEX: return "index";
    case IR_LOCAL_ID: return text_of(writer->scratch, "local_%c", "xyz"[axis]);
    case IR_WORKGROUP_ID: return text_of(writer->scratch, "group_%c", "xyz"[axis]);
    case IR_WORKGROUP_COUNT: return wgsl_argument(writer, offsetof(ir_arguments, groups) + axis * sizeof(uint32_t), 0);
    default:
        return text_of(writer->scratch, "group_%c * %" PRIu32 "u + local_%c", "xyz"[axis],
                       writer -> kernel -> workgroup_size[axis], "xyz"[axis]);
    }
}

static void write_region(wgsl_writer *writer, const ir_region *region, const ir_inst *owner) {
    if (writer->indent > MAX_BRACES + 1) {
        write_as_function(writer, region, owner);
        return;
    }
    for (const ir_inst *inst = region->first; inst != region->last; inst = inst->next) {
        if (ir_op_is_matrix(inst->op)) {
            wgsl_write_matrix_op(writer, inst);
        } else if (ir_op_is_access(inst->op)) {
            wgsl_write_access(writer, inst);
        } else if (ir_is_workgroup_barrier(inst)) {
            if (inst->immediate & IR_BARRIER_STORAGE) wgsl_line(writer, "storageBarrier();");
            if (inst->immediate != IR_BARRIER_STORAGE) wgsl_line(writer, "workgroupBarrier();");
        } else if (inst->op == IR_BARRIER) {
            wgsl_write_subgroup_barrier(writer);
        } else if (ir_op_is_subgroup_call(inst->op)) {
            wgsl_write_subgroup_call(writer, inst);
        } else if (inst->op == IR_CALL) {
            write_call(writer, inst);
        } else if (ir_is_construct(inst)) {
            write_construct(writer, inst);
        } else {
            wgsl_define(writer, inst->results,
                        ir_op_is_pure(inst->op) ? wgsl_expression(writer, inst) : invocation_value(writer, inst));
        }
    }
    write_jump(writer, region->last, owner);
}

void wgsl_write_body(wgsl_writer *writer) {
    wgsl_scope *whole = ARENA_NEW(writer->scratch, wgsl_scope, 1);
    writer->scopes = ARENA_NEW(writer->scratch, wgsl_scope *, writer->kernel->inst_count);
    for (size_t i = 0; i < writer->kernel->functions.count; i++)
        write_function(writer, writer->kernel->functions.items[i]);
    open_scope(writer, whole, NULL);
    wgsl_var(writer, "leaving", "u32");
    write_body(writer, &writer->kernel->body, NULL);
}
