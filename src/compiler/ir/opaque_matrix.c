// Appends the ops on opaque subgroup matrices, and lists and spells their types.
#include "compiler/ir/opaque_matrix.h"

#include <inttypes.h>

const plait_type *ir_type_opaque_matrix(struct arena *arena, ir_matrix matrix) {
    plait_type *type = ARENA_NEW(arena, plait_type, 1);
    uint32_t size = ir_scalars[IR_OPAQUE].size;
    *type = (plait_type){.scalar = IR_OPAQUE, .size = size, .align = size, .stride = ir_matrix_bits(matrix)};
    return type;
}

bool ir_array_takes_matrices(const plait_type *array, plait_scalar component) {
    if (array->kind != PLAIT_TYPE_ARRAY) return false;
    plait_type_kind kind = array->element->kind;
    return (kind == PLAIT_TYPE_SCALAR || kind == PLAIT_TYPE_VECTOR) && array->scalar != PLAIT_BOOL &&
           array->stride >= ir_scalars[component].size;
}

static ir_value *append(ir_builder *builder, ir_op op, uint32_t immediate, ir_value *const *operands, uint32_t count) {
    ir_inst *inst = ir_append(builder, op, operands, count, 1);
    inst->immediate = immediate;
    inst->results->type = IR_OPAQUE;
    return inst->results;
}

ir_value *ir_matrix_fill(ir_builder *builder, ir_matrix matrix, ir_value *scalar) {
    return append(builder, IR_MATRIX_FILL, ir_matrix_bits(matrix), &scalar, 1);
}

ir_value *ir_matrix_combine(ir_builder *builder, ir_op op, ir_value *x, ir_value *y) {
    return append(builder, IR_MATRIX_COMBINE, op, (ir_value *[]){x, y}, 2);
}

ir_value *ir_matrix_multiply(ir_builder *builder, ir_matrix_product product, ir_value *const operands[3]) {
    return append(builder, IR_MATRIX_MULTIPLY, ir_matrix_product_bits(product), operands, 3);
}

ir_value *ir_matrix_access(ir_builder *builder, ir_ref start, ir_matrix_form form, ir_value *stride, ir_value *stored) {
    ir_value *data[] = {ir_constant(builder, PLAIT_U64, ir_matrix_form_bits(form)), stride, stored};
    ir_inst *inst = ir_append_access(builder, stored ? IR_MATRIX_STORE : IR_MATRIX_LOAD, start, data,
                                     IR_MATRIX_WORDS + !!stored, !stored);
    if (stored) return NULL;
    inst->results->type = IR_OPAQUE;
    return inst->results;
}

// In the order of speed on tensor cores, which have no product of f32.
const plait_matrix_product *ir_portable_products(size_t *out_count) {
    static const plait_matrix_product products[] = {
        {PLAIT_F16, PLAIT_F32, 16, 16, 16}, {PLAIT_F16, PLAIT_F32, 16, 8, 16},   {PLAIT_F16, PLAIT_F16, 16, 16, 16},
        {PLAIT_F16, PLAIT_F16, 16, 8, 16},  {PLAIT_BF16, PLAIT_F32, 16, 16, 16}, {PLAIT_BF16, PLAIT_F32, 16, 8, 16},
        {PLAIT_I8, PLAIT_I32, 16, 16, 32},  {PLAIT_I8, PLAIT_I32, 16, 8, 32},    {PLAIT_I8, PLAIT_I32, 16, 16, 16},
        {PLAIT_U8, PLAIT_U32, 16, 16, 32},  {PLAIT_U8, PLAIT_U32, 16, 8, 32},    {PLAIT_U8, PLAIT_U32, 16, 16, 16},
        {PLAIT_F16, PLAIT_F32, 16, 8, 8},   {PLAIT_F16, PLAIT_F32, 8, 16, 16},   {PLAIT_F16, PLAIT_F32, 8, 8, 8},
        {PLAIT_F16, PLAIT_F16, 16, 8, 8},   {PLAIT_F16, PLAIT_F16, 8, 16, 16},   {PLAIT_F16, PLAIT_F16, 8, 8, 8},
        {PLAIT_F32, PLAIT_F32, 16, 16, 16}, {PLAIT_F32, PLAIT_F32, 8, 8, 8},
    };
    _Static_assert(COUNT_OF(products) == IR_PORTABLE_PRODUCT_COUNT, "the count is that of the table");
    *out_count = COUNT_OF(products);
    return products;
}

const char *ir_spell_matrix(struct arena *arena, ir_matrix matrix) {
    return text_of(arena, "subgroup_matrix_%s<%s, %u, %u>", ir_matrix_role_name(matrix.role),
                   ir_scalars[matrix.scalar].name, matrix.columns, matrix.rows);
}

static bool have_same_types(const plait_matrix_product *a, const plait_matrix_product *b) {
    return a->component == b->component && a->result == b->result;
}

const char *ir_spell_products(struct arena *arena, const plait_matrix_product *products, size_t count) {
    text out = {.arena = arena};
    for (const plait_matrix_product *first = products, *end = products + count; first < end; first++) {
        const plait_matrix_product *earlier = products;
        while (!have_same_types(earlier, first)) earlier++;
        if (earlier != first) continue;
        text_format(&out, "%s%s into %s at", out.size ? "; " : "", ir_scalars[first->component].name,
                    ir_scalars[first->result].name);
        for (const plait_matrix_product *each = first; each < end; each++)
            if (have_same_types(each, first))
                text_format(&out, "%s %" PRIu32 "x%" PRIu32 "x%" PRIu32, each == first ? "" : ",", each->m, each->n,
                            each->k);
    }
    text_format(&out, " (m x n x k)");
    return out.bytes;
}

const char *ir_spell_portable_products(struct arena *arena) {
    size_t count = 0;
    const plait_matrix_product *products = ir_portable_products(&count);
    return ir_spell_products(arena, products, count);
}
