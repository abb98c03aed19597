// The ops on subgroup matrices, as calls of the templates in prelude/cuda_matrices.h.
#include "compiler/ir/matrix.h"

#include <inttypes.h>

#include "compiler/emit/cuda/writer.h"

static const char *type_of(c_writer *writer, ir_matrix matrix) {
    return text_of(writer->scratch, "fragment<of_%s, %s, %u, %u>", ir_scalars[matrix.scalar].name,
                   matrix.role == IR_MATRIX_RIGHT ? "true" : "false", matrix.rows, matrix.columns);
}

// The fragment whose words begin at `*next`, which it passes.
static const char *gather(c_writer *writer, ir_matrix matrix, ir_value ***next) {
    text out = {.arena = writer->scratch};
    text_format(&out, "%s{", type_of(writer, matrix));
    for (uint32_t i = 0; i < ir_fragment_words(matrix); i++)
        text_format(&out, "%s%s", i ? ", " : "", c_value(writer, *(*next)++));
    text_format(&out, "}");
    return out.bytes;
}

static void define_results(c_writer *writer, const ir_inst *inst, const char *fragment) {
    c_line(writer, "const auto matrix%" PRIu32 " = %s;", inst->id, fragment);
    text line = {.arena = writer->scratch};
    for (uint32_t i = 0; i < inst->result_count; i++)
        text_format(&line, "%s%s = matrix%" PRIu32 ".words[%" PRIu32 "];", i ? " " : "",
                    c_definition(writer, &inst->results[i]), inst->id, i);
    c_line(writer, "%s", line.bytes);
}

static void write_multiply(c_writer *writer, const ir_inst *inst) {
    const char *operands[IR_MATRIX_RESULT + 1];
    ir_value **next = inst->operands;
    for (ir_matrix_role role = IR_MATRIX_LEFT; role <= IR_MATRIX_RESULT; role++)
        operands[role] = gather(writer, ir_matrix_operand(ir_matrix_product_of(inst), role), &next);
    define_results(
        writer, inst,
        text_of(writer->scratch, "multiply(%s, %s, %s, subgroup_lane)", operands[0], operands[1], operands[2]));
}

// The low 32 bits of an access's offset, with all its constants last. Matrices at neighbouring offsets then share a
// register.
static const char *low_offset(c_writer *writer, const ir_inst *access) {
    text out = {.arena = writer->scratch};
    const plait_type *type = access->variable->type;
    uint32_t constant = 0;
    for (uint32_t i = 0; i < access->immediate; type = ir_type_child(type, ir_access_path(access)[i++]->bits)) {
        ir_sum index = ir_sum_of(ir_access_path(access)[i]);
        constant += (uint32_t)ir_type_child_offset(type, (uint32_t)index.constant);
        for (const ir_term *term = index.terms; term < index.terms + index.count; term++)
            text_format(&out, "(u32)%s * %" PRIu32 "u + ", c_value(writer, term->value),
                        term->coefficient * (uint32_t)type->stride);
    }
    text_format(&out, "0, %" PRIu32 "u", constant);
    return out.bytes;
}

// The alignment, up to 16 bytes, that an access's address is known to have.
static uint32_t known_alignment(const c_writer *writer, const ir_inst *access) {
    const ir_variable *variable = access->variable;
    const plait_type *type = variable->type;
    uint64_t bits = 16 | (ir_is_binding(variable) ? type->align : writer->signature->locations[variable->index]);
    for (uint32_t i = 0; i < access->immediate; i++) {
        const ir_value *index = ir_access_path(access)[i];
        bits |=
            ir_is_constant(index) ? ir_type_child_offset(type, index->bits) : type->stride * ir_known_multiple(index);
        type = ir_type_child(type, index->bits);
    }
    return (uint32_t)(bits & -bits);
}

// The `tile` that a load or a store moves.
static const char *tile_of(c_writer *writer, const ir_inst *access) {
    ir_matrix_form form = ir_matrix_form_of(access);
    const plait_type *array = ir_matrix_array(access);
    const ir_value *condition = access->operands[0], *stride = ir_access_data(access)[IR_MATRIX_STRIDE];
    uint64_t bits = known_alignment(writer, access) | array->stride * ir_known_multiple(stride);
    uint32_t index = access->variable->index;
    const char *length = array->count ? text_of(writer->scratch, "%" PRIu32 "u", array->count)
                                      : text_of(writer->scratch, "m%" PRIu32 "_length", index);
    const char *room = text_of(writer->scratch, "%s ? (%s - %s) * %" PRIu64 "ull : 0", c_value(writer, condition),
                               length, c_value(writer, ir_access_path(access)[access->immediate - 1]), array->stride);
    return text_of(writer->scratch,
                   "tile<%d, %d, %" PRIu64 ", %d>{m%" PRIu32 " + %s, %s * %" PRIu64 "ull, %s, m%" PRIu32 ", %s}",
                   access->variable->space == IR_SPACE_WORKGROUP, form.is_column_major, bits & -bits,
                   form.fits && ir_is_constant(condition), index, c_offset(writer, access), c_value(writer, stride),
                   array->stride, room, index, low_offset(writer, access));
}

void cuda_write_matrix_op(c_writer *writer, const ir_inst *inst) {
    if (inst->op == IR_MATRIX_MULTIPLY) return write_multiply(writer, inst);
    ir_matrix matrix = ir_matrix_form_of(inst).matrix;
    const char *tile = tile_of(writer, inst);
    if (inst->op == IR_MATRIX_LOAD)
        return define_results(writer, inst,
                              text_of(writer->scratch, "load<%s>(%s, subgroup_lane)", type_of(writer, matrix), tile));
    c_line(writer, "store(%s, %s, subgroup_lane);",
           gather(writer, matrix, &(ir_value **){ir_access_data(inst) + IR_MATRIX_WORDS}), tile);
}
