// Prints IR as text. Whatever an instruction repeats (a name, its indentation) is bounded, so the text is linear in the
// kernel's size.
#include "compiler/ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/opaque_matrix.h"

enum { MAX_PLAIN_NAME = 32, MAX_INDENT = 32 };

typedef struct printer {
    text *out;
    map structs; // from a struct's address to its number, once it has been declared
} printer;

static void put(text *out, const char *string) {
    text_append(out, string, strlen(string));
}

// Whether the name is a short ASCII identifier, which needs no quotes.
static bool is_plain(const char *name) {
    size_t size = 0;
    for (char c = 0; (c = name[size]); size++) {
        bool is_letter = c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        if (size == MAX_PLAIN_NAME || !(is_letter || (size > 0 && c >= '0' && c <= '9'))) return false;
    }
    return size > 0;
}

static void print_name(text *out, const char *name) {
    if (is_plain(name)) {
        put(out, name);
        return;
    }
    put(out, "\"");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        text_format(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%02x" : "%c", *at);
    put(out, "\"");
}

// How a variable or a struct is mentioned. The number identifies it; the name is a help.
static void print_label(text *out, const char *name, size_t number) {
    text_format(out, "%s#%zu", is_plain(name) ? name : "", number);
}

static void print_matrix(text *out, ir_matrix matrix) {
    text_format(out, " %s<%s, %ux%u>", ir_matrix_role_name(matrix.role), ir_scalars[matrix.scalar].name, matrix.rows,
                matrix.columns);
}

static void print_type(printer *print, const plait_type *type) {
    char spelled[32];
    if (type->kind == PLAIT_TYPE_STRUCT) {
        print_label(print->out, type->name, *(const size_t *)map_find(&print->structs, &type, sizeof type));
    } else if (type->kind == PLAIT_TYPE_ARRAY) {
        put(print->out, "array<");
        print_type(print, type->element);
        if (!type->runtime_sized) text_format(print->out, ", %" PRIu32, type->count);
        put(print->out, ">");
    } else if (type->scalar == IR_OPAQUE) {
        put(print->out, ir_scalars[IR_OPAQUE].name);
        print_matrix(print->out, ir_matrix_of_type(type));
    } else {
        put(print->out, plait_type_spell(type, spelled, sizeof spelled));
    }
}

static void print_declared(text *out, const char *name, size_t number) {
    if (!is_plain(name)) print_name(out, name);
    print_label(out, name, number);
}

// Declares the structs that the type is made of, each once, the inner ones first.
static void declare_structs(printer *print, const plait_type *type) {
    while (type->kind == PLAIT_TYPE_ARRAY) type = type->element;
    if (type->kind != PLAIT_TYPE_STRUCT || map_find(&print->structs, &type, sizeof type)) return;
    for (uint32_t i = 0; i < type->count; i++) declare_structs(print, type->members[i]->type);
    size_t number = print->structs.count;
    *map_slot(&print->structs, &type, sizeof type) = arena_copy(print->structs.arena, &number, sizeof number);

    put(print->out, "struct ");
    print_declared(print->out, type->name, number);
    text_format(print->out, " size(%" PRIu64 ") align(%" PRIu32 ") {\n", type->size, type->align);
    for (uint32_t i = 0; i < type->count; i++) {
        put(print->out, "  ");
        print_name(print->out, type->members[i]->name);
        put(print->out, ": ");
        print_type(print, type->members[i]->type);
        text_format(print->out, " offset(%" PRIu64 ")\n", type->members[i]->offset);
    }
    put(print->out, "}\n");
}

void ir_print_contents(text *out, const ir_variable *table) {
    enum { WORDS_IN_LINE = 8 };
    const uint32_t *words = table->contents;
    for (size_t i = 0; i < ir_table_words(table); i++)
        text_format(out, "%s0x%" PRIX32 "u", !i ? "" : i % WORDS_IN_LINE ? ", " : ",\n        ", words[i]);
}

static void declare_variable(printer *print, const ir_variable *variable) {
    static const char *const spaces[] = {[IR_SPACE_PRIVATE] = "private",
                                         [IR_SPACE_WORKGROUP] = "workgroup",
                                         [IR_SPACE_CONSTANT] = "constant",
                                         [IR_SPACE_UNIFORM] = "uniform",
                                         [IR_SPACE_STORAGE] = "storage"};
    text_format(print->out, "%s ", spaces[variable->space]);
    print_declared(print->out, variable->name, variable->index);
    put(print->out, ": ");
    print_type(print, variable->type);
    if (ir_is_binding(variable)) {
        text_format(print->out, " group(%" PRIu32 ") binding(%" PRIu32 ") %s%s%s%s", variable->group, variable->binding,
                    variable->read_only ? "read" : "read_write", variable->used ? "" : " unused",
                    variable->written ? " written" : "", variable->atomic ? " atomic" : "");
    }
    const text *formats = variable->formats ? &variable->formats->strings : NULL;
    for (size_t at = 0; formats && at < formats->size; at += strlen(formats->bytes + at) + 1) {
        put(print->out, " ");
        print_name(print->out, formats->bytes + at);
    }
    if (variable->contents) {
        put(print->out, " = ");
        ir_print_contents(print->out, variable);
    }
    put(print->out, "\n");
}

static void print_constant(text *out, plait_scalar type, uint64_t bits) {
    const char *wide = ir_scalar_width(type) == 64 ? "l" : "";
    switch (ir_scalars[type].class) {
    case IR_CLASS_BOOL: put(out, bits ? "true" : "false"); break;
    case IR_CLASS_UNSIGNED: text_format(out, "%" PRIu64 "%su", bits, wide); break;
    case IR_CLASS_SIGNED: text_format(out, "%" PRId64 "%si", ir_bits_to_signed(type, bits), wide); break;
    case IR_CLASS_FLOAT:
        if (isfinite(ir_bits_to_float(type, bits))) {
            text_append_float(out, ir_bits_to_float(type, bits), *wide ? 17 : 9); // enough digits to tell any two apart
            text_format(out, "%sf", wide);
        } else {
            text_format(out, "%s_bits(0x%" PRIx64 ")", ir_scalars[type].name, bits);
        }
        break;
    }
}

static void print_value(text *out, const ir_value *value) {
    if (ir_is_constant(value)) {
        print_constant(out, value->type, value->bits);
    } else {
        text_format(out, "%%%" PRIu32, value->id);
    }
}

// `lead` goes before the first, if there is one.
static void print_values(text *out, const char *lead, ir_value *const *values, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        put(out, i == 0 ? lead : ", ");
        print_value(out, values[i]);
    }
}

static void print_definition(text *out, const char *lead, const ir_value *value) {
    text_format(out, "%s%%%" PRIu32 ": %s", lead, value->id, ir_scalars[value->type].name);
}

// What follows the variable's label.
static void print_access(text *out, const ir_inst *inst) {
    const plait_type *type = inst->variable->type;
    for (uint32_t i = 0; i < inst->immediate; i++) {
        const ir_value *index = ir_access_path(inst)[i];
        if (type->kind == PLAIT_TYPE_STRUCT && is_plain(type->members[index->bits]->name)) {
            text_format(out, ".%s", type->members[index->bits]->name);
        } else {
            put(out, "[");
            print_value(out, index);
            put(out, "]");
        }
        type = ir_type_child(type, index->bits);
    }
    uint32_t skipped = ir_op_is_matrix(inst->op);
    if (skipped) {
        ir_matrix_form form = ir_matrix_form_of(inst);
        print_matrix(out, form.matrix);
        text_format(out, " %s_major%s", form.is_column_major ? "column" : "row", form.fits ? " fits" : "");
    }
    print_values(out, ", ", ir_access_data(inst) + skipped, inst->operand_count - 1 - inst->immediate - skipped);
    const ir_value *condition = inst->operands[0];
    if (!ir_is_constant(condition) || !condition->bits) print_values(out, " if ", inst->operands, 1);
}

static void indent(text *out, uint32_t depth) {
    text_format(out, "%*s", 2 * (int)(depth < MAX_INDENT ? depth : MAX_INDENT), "");
}

static void print_region(text *out, const ir_region *region, uint32_t depth);

static void print_construct(text *out, const ir_inst *inst, uint32_t depth) {
    text_format(out, " ^%" PRIu32, inst->id);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (ir_has_parameters(inst)) print_definition(out, i == 0 ? " " : ", ", &inst->construct->parameters[i]);
        if (inst->op != IR_FUNCTION) print_values(out, inst->op == IR_LOOP ? " = " : " ", &inst->operands[i], 1);
    }
    for (uint32_t i = 0; i < ir_region_count(inst); i++) {
        if (i > 0) put(out, " else");
        print_region(out, &inst->construct->regions[i], depth);
    }
}

static void print_inst(text *out, const ir_inst *inst, uint32_t depth) {
    ir_rule rule = ir_ops[inst->op].rule;
    indent(out, depth);
    for (uint32_t i = 0; i < inst->result_count; i++) print_definition(out, i == 0 ? "" : ", ", &inst->results[i]);
    text_format(out, "%s%s", inst->result_count ? " = " : "", ir_ops[inst->op].name);
    if (rule == IR_RULE_LENGTH || ir_op_is_access(inst->op)) {
        put(out, " ");
        print_label(out, inst->variable->name, inst->variable->index);
        if (rule != IR_RULE_LENGTH) print_access(out, inst);
    } else if (rule == IR_RULE_ID) {
        if (inst->op != IR_LOCAL_INDEX && !ir_op_is_subgroup_id(inst->op))
            text_format(out, ".%c", "xyz"[inst->immediate]);
    } else if (inst->op == IR_AWAIT_STORES) {
        text_format(out, " %" PRIu32, inst->immediate);
    } else if (rule == IR_RULE_BARRIER) {
        if (inst->immediate & IR_BARRIER_WORKGROUP) put(out, " workgroup");
        if (inst->immediate & IR_BARRIER_STORAGE) put(out, " storage");
        if (inst->immediate & IR_BARRIER_SUBGROUP) put(out, " subgroup");
    } else if (rule == IR_RULE_CONSTRUCT) {
        print_construct(out, inst, depth);
    } else {
        if (rule == IR_RULE_CALL || (rule == IR_RULE_JUMP && inst->op != IR_RETURN))
            text_format(out, " ^%" PRIu32, inst->target->id);
        for (ir_matrix_role role = IR_MATRIX_LEFT; inst->op == IR_MATRIX_MULTIPLY && role <= IR_MATRIX_RESULT; role++)
            print_matrix(out, ir_matrix_operand(ir_matrix_product_of(inst), role));
        if (ir_is_approximate(inst)) put(out, ".approx");
        if (inst->op == IR_MATRIX_FILL) print_matrix(out, ir_matrix_of_bits(inst->immediate));
        if (ir_op_combines(inst->op) || inst->op == IR_MATRIX_COMBINE)
            text_format(out, ".%s", ir_ops[inst->immediate].name);
        print_values(out, " ", inst->operands, inst->operand_count);
    }
    put(out, "\n");
}

static void print_region(text *out, const ir_region *region, uint32_t depth) {
    put(out, " {\n");
    for (const ir_inst *inst = region->first; inst; inst = inst->next) print_inst(out, inst, depth + 1);
    indent(out, depth);
    put(out, "}");
}

void ir_print(text *out, const ir_kernel *kernel) {
    printer print = {.out = out, .structs = {.arena = arena_child(out->arena)}};
    for (size_t i = 0; i < kernel->variables.count; i++) declare_structs(&print, kernel->variables.items[i]->type);
    for (size_t i = 0; i < kernel->variables.count; i++) declare_variable(&print, kernel->variables.items[i]);
    arena_release(print.structs.arena);
    for (size_t i = 0; i < kernel->functions.count; i++) print_inst(out, kernel->functions.items[i], 0);

    const uint32_t *size = kernel->workgroup_size;
    put(out, "kernel ");
    print_name(out, kernel->name);
    text_format(out, " workgroup_size(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", size[0], size[1], size[2]);
    print_region(out, &kernel->body, 0);
    put(out, "\n");
}
