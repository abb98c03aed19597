// Moves single elements of a subgroup matrix.
#include "compiler/emit/spirv/tile.h"

spirv_tile spirv_tile_of(spirv_writer *writer, const ir_inst *access) {
    spirv_module *module = &writer->module;
    const plait_type *array = ir_matrix_array(access);
    spirv_tile tile = {ir_matrix_form_of(access), spirv_place_of(writer, access), .item_bytes = array->stride};
    tile.element_bytes = ir_scalars[tile.form.matrix.scalar].size;
    tile.stride = spirv_id_of(writer, ir_access_data(access)[IR_MATRIX_STRIDE]);
    const ir_value *index = ir_access_path(access)[access->immediate - 1];
    spirv_id first = spirv_id_of(writer, index);
    if (ir_scalars[index->type].size > sizeof(uint32_t)) first = spirv_unary(module, OpUConvert, PLAIT_U32, first);
    spirv_id length = array->count ? spirv_u32(module, array->count) : spirv_length(writer, access->variable);
    tile.room = spirv_select(module, PLAIT_U32, spirv_id_of(writer, access->operands[0]),
                             spirv_binary(module, OpISub, PLAIT_U32, length, first), spirv_u32(module, 0));
    return tile;
}

// Begins the if in which an element is in range, and gives its place.
static spirv_if guard_element(spirv_writer *writer, const spirv_tile *tile, spirv_id row, spirv_id column,
                              spirv_place *out_place) {
    spirv_module *module = &writer->module;
    spirv_id line = tile->form.is_column_major ? column : row,
             item_bytes = spirv_constant(module, PLAIT_U64, tile->item_bytes);
    spirv_id in_line = spirv_with_u32(module, OpIMul, tile->form.is_column_major ? row : column, tile->element_bytes);
    spirv_id items = spirv_binary(module, OpIMul, PLAIT_U64, spirv_unary(module, OpUConvert, PLAIT_U64, line),
                                  spirv_unary(module, OpUConvert, PLAIT_U64, tile->stride));
    spirv_id offset =
        spirv_binary(module, OpIAdd, PLAIT_U64, spirv_binary(module, OpIMul, PLAIT_U64, items, item_bytes),
                     spirv_unary(module, OpUConvert, PLAIT_U64, in_line));
    spirv_id room =
        spirv_binary(module, OpIMul, PLAIT_U64, spirv_unary(module, OpUConvert, PLAIT_U64, tile->room), item_bytes);
    spirv_if guard = spirv_begin_if(module, spirv_binary(module, OpULessThan, PLAIT_BOOL, offset, room));
    *out_place = tile->start;
    out_place->align = tile->element_bytes;
    if (tile->start.leaf)
        out_place->bytes = spirv_add(module, tile->start.bytes, spirv_unary(module, OpUConvert, PLAIT_U32, offset));
    else
        out_place->address = spirv_binary(module, OpIAdd, PLAIT_U64, tile->start.address, offset);
    return guard;
}

spirv_id spirv_load_element(spirv_writer *writer, const spirv_tile *tile, spirv_id row, spirv_id column) {
    spirv_module *module = &writer->module;
    spirv_place place;
    spirv_if guard = guard_element(writer, tile, row, column, &place);
    spirv_id bits;
    spirv_load(writer, &place, tile->element_bytes, 1, &bits);
    spirv_end_if(module, &guard);
    return spirv_join(module, &guard, spirv_scalar(module, PLAIT_U32), bits, spirv_u32(module, 0));
}

void spirv_store_element(spirv_writer *writer, const spirv_tile *tile, spirv_id row, spirv_id column, spirv_id bits) {
    spirv_place place;
    spirv_if guard = guard_element(writer, tile, row, column, &place);
    spirv_store(writer, &place, tile->element_bytes, 1, &bits);
    spirv_end_if(&writer->module, &guard);
}

void spirv_split_words(spirv_writer *writer, plait_scalar scalar, ir_value *const *words, uint32_t count,
                       spirv_id *out_elements) {
    uint32_t width = ir_scalar_width(scalar);
    for (uint32_t i = 0; i < count; i++) {
        const ir_value *word = words[i * width / 32];
        spirv_id bits = spirv_bits_of(writer, word->type, spirv_id_of(writer, word));
        bits = spirv_with_u32(&writer->module, OpShiftRightLogical, bits, i * width % 32);
        out_elements[i] = spirv_with_u32(&writer->module, OpBitwiseAnd, bits, (uint32_t)ir_scalar_mask(scalar));
    }
}

void spirv_define_words(spirv_writer *writer, plait_scalar scalar, const ir_value *words, uint32_t count,
                        const spirv_id *elements) {
    uint32_t width = ir_scalar_width(scalar), in_word = 32 / width;
    for (uint32_t i = 0; i < count / in_word; i++) {
        spirv_id bits = *elements++;
        for (uint32_t part = 1; part < in_word; part++)
            bits = spirv_binary(&writer->module, OpBitwiseOr, PLAIT_U32, bits,
                                spirv_with_u32(&writer->module, OpShiftLeftLogical, *elements++, part * width));
        spirv_define(writer, &words[i], spirv_from_bits(writer, words[i].type, bits));
    }
}
