// Subgroup matrices as the cooperative matrices of VK_KHR_cooperative_matrix. A kernel has either those or emulated
// ones throughout, since the two place their elements differently.
//
// The IR sees a matrix as each lane's words, which are here the elements that SPIR-V lets a lane extract and insert.
// Words that only travel together, from one op to the next or round a loop, stay one cooperative matrix.
//
// Vulkan moves a matrix whole only if it is in range and aligned. Otherwise each lane moves its own elements. It learns
// their rows and columns by loading two matrices, with a stride of zero, from a table that counts 0, 1, 2 and so on.
#include <sys/param.h>

#include "compiler/emit/spirv/tile.h"
#include "compiler/ir/opaque_matrix.h"
#include "compiler/ir/sum.h"

enum { WORD = sizeof(uint32_t), MAX_SIDE = 32 };

// Which ops and values are cooperative

static bool is_cooperative(const compiler_target *target, const ir_inst *inst) {
    ir_matrix matrix = ir_matrix_moved(inst);
    if (ir_matrix_lanes(inst) != target->spirv.subgroup_size) return false;
    for (uint32_t i = 0; i < target->spirv.cooperative_matrix_count; i++) {
        ir_matrix_product product = ir_matrix_product_listed(&target->subgroup_matrices[i]);
        if (inst->op == IR_MATRIX_MULTIPLY
                ? ir_matrix_product_bits(product) == inst->immediate
                : ir_matrix_bits(ir_matrix_operand(product, matrix.role)) == ir_matrix_bits(matrix))
            return true;
    }
    return false;
}

// If the words are neighbouring results or parameters of one construct, makes those pass as one matrix.
static bool keep_together(spirv_writer *writer, ir_matrix matrix, ir_value *const *words) {
    uint32_t count = spirv_fragment_words(writer, matrix);
    const ir_inst *construct = words[0]->definition;
    if (!construct || !ir_is_construct(construct) || construct->op == IR_FUNCTION) return false;
    for (uint32_t i = 0; i < count; i++)
        if (words[i]->definition != construct || words[i] != words[0] + i ||
            writer->fragments[words[i]->id].matrix.rows)
            return false;
    for (uint32_t i = 0; i < count; i++) writer->fragments[words[i]->id] = (spirv_fragment){matrix, .word = i};
    return true;
}

// Does so for each matrix that the instruction takes. Returns whether that marked any new words.
static bool keep_operands_together(spirv_writer *writer, const ir_inst *inst) {
    if (inst->op == IR_MATRIX_STORE)
        return keep_together(writer, ir_matrix_moved(inst), ir_access_data(inst) + IR_MATRIX_WORDS);
    const ir_value *receivers = ir_receivers(inst);
    bool found = false;
    ir_matrix_role role = IR_MATRIX_LEFT;
    for (uint32_t i = 0; (receivers || inst->op == IR_MATRIX_MULTIPLY) && i < inst->operand_count;) {
        ir_matrix matrix = receivers ? writer->fragments[receivers[i].id].matrix
                                     : ir_matrix_operand(ir_matrix_product_of(inst), role++);
        found |= matrix.rows && keep_together(writer, matrix, inst->operands + i);
        i += matrix.rows ? spirv_fragment_words(writer, matrix) : 1;
    }
    return found;
}

void spirv_plan_matrices(spirv_writer *writer) {
    enum { MAX_ROUNDS = 8 }; // each reaches through one more loop
    bool has_any = false;
    for (size_t i = 0; i < writer->all.count; i++) {
        const ir_inst *inst = writer->all.items[i];
        if (ir_op_is_matrix(inst->op) && !is_cooperative(writer->target, inst)) return;
        has_any |= ir_op_is_matrix(inst->op);
    }
    if (!has_any || !writer->info->needs_full_subgroups) return;
    writer->fragments = ARENA_NEW(writer->scratch, spirv_fragment, writer->kernel->value_count);
    for (int round = 0, found = true; found && round < MAX_ROUNDS; round++) {
        found = false;
        for (size_t i = writer->all.count; i--;) found |= keep_operands_together(writer, writer->all.items[i]);
    }
}

// Matrices and their elements

static spirv_id component_type(spirv_module *module, plait_scalar scalar) {
    if (scalar == PLAIT_F16) return spirv_half(module);
    if (scalar == PLAIT_F32) return spirv_scalar(module, scalar);
    if (scalar == PLAIT_BF16) {
        spirv_require(module, CapabilityBFloat16TypeKHR, "SPV_KHR_bfloat16");
        spirv_require(module, CapabilityBFloat16CooperativeMatrixKHR, NULL);
        return spirv_declare(module, OpTypeFloat, 0, WORDS(16, FPEncodingBFloat16KHR));
    }
    spirv_id plain = spirv_unsigned(module, ir_scalars[scalar].size);
    bool is_signed = ir_scalar_widened(scalar) == PLAIT_I32;
    return is_signed ? spirv_declare(module, OpTypeInt, 0, WORDS(ir_scalar_width(scalar), true)) : plain;
}

spirv_id spirv_matrix_type(spirv_module *module, ir_matrix matrix) {
    static const uint32_t uses[] = {CooperativeMatrixUseMatrixAKHR, CooperativeMatrixUseMatrixBKHR,
                                    CooperativeMatrixUseMatrixAccumulatorKHR};
    spirv_require(module, CapabilityCooperativeMatrixKHR, "SPV_KHR_cooperative_matrix");
    return spirv_declare(module, OpTypeCooperativeMatrixKHR, 0,
                         WORDS(component_type(module, matrix.scalar), spirv_u32(module, ScopeSubgroup),
                               spirv_u32(module, matrix.rows), spirv_u32(module, matrix.columns),
                               spirv_u32(module, uses[matrix.role])));
}

static uint32_t element_count(const spirv_writer *writer, ir_matrix matrix) {
    return matrix.rows * matrix.columns / writer->target->spirv.subgroup_size;
}

// The bits of each of the lane's elements.
static spirv_id *take_apart(spirv_writer *writer, ir_matrix matrix, spirv_id whole) {
    spirv_module *module = &writer->module;
    uint32_t count = element_count(writer, matrix), size = ir_scalars[matrix.scalar].size;
    spirv_id type = component_type(module, matrix.scalar), plain = spirv_unsigned(module, size);
    spirv_id *elements = ARENA_NEW(writer->scratch, spirv_id, count);
    for (uint32_t i = 0; i < count; i++) {
        elements[i] = spirv_value(module, OpCompositeExtract, type, WORDS(whole, i));
        if (type != plain) elements[i] = spirv_value(module, OpBitcast, plain, WORDS(elements[i]));
        if (size < WORD) elements[i] = spirv_unary(module, OpUConvert, PLAIT_U32, elements[i]);
    }
    return elements;
}

// Elements past the first `count` are as the first.
static spirv_id put_together(spirv_writer *writer, ir_matrix matrix, const spirv_id *elements, uint32_t count) {
    spirv_module *module = &writer->module;
    uint32_t size = ir_scalars[matrix.scalar].size;
    spirv_id type = component_type(module, matrix.scalar), plain = spirv_unsigned(module, size), whole = 0;
    for (uint32_t i = 0; i < count; i++) {
        spirv_id element = size < WORD ? spirv_value(module, OpUConvert, plain, WORDS(elements[i])) : elements[i];
        if (type != plain) element = spirv_value(module, OpBitcast, type, WORDS(element));
        whole = i ? spirv_value(module, OpCompositeInsert, spirv_matrix_type(module, matrix), WORDS(element, whole, i))
                  : spirv_value(module, OpCompositeConstruct, spirv_matrix_type(module, matrix), WORDS(element));
    }
    return whole;
}

spirv_id spirv_gather_matrix(spirv_writer *writer, ir_matrix matrix, ir_value *const *words) {
    const spirv_fragment *first = ir_is_constant(words[0]) ? NULL : &writer->fragments[words[0]->id];
    bool is_intact = first && !first->word && ir_matrix_bits(first->matrix) == ir_matrix_bits(matrix), is_zero = true;
    for (uint32_t i = 0; i < spirv_fragment_words(writer, matrix); i++) {
        is_intact &= words[i] == words[0] + i;
        is_zero &= ir_is_constant(words[i]) && !words[i]->bits;
    }
    if (first && is_intact) return first->whole;
    uint32_t count = is_zero ? 1 : element_count(writer, matrix);
    spirv_id *elements = ARENA_NEW(writer->scratch, spirv_id, count);
    spirv_split_words(writer, matrix.scalar, words, count, elements);
    return put_together(writer, matrix, elements, count);
}

void spirv_define_matrix(spirv_writer *writer, ir_matrix matrix, const ir_value *words, spirv_id whole) {
    for (uint32_t i = 0; i < spirv_fragment_words(writer, matrix); i++)
        writer->fragments[words[i].id] = (spirv_fragment){matrix, i, whole};
    spirv_define_words(writer, matrix.scalar, words, element_count(writer, matrix), take_apart(writer, matrix, whole));
}

// Loads and stores

// Loads the matrix, or stores `stored`. `stride` is in bytes, and like the place is a multiple of `align`.
static spirv_id move_whole(spirv_writer *writer, ir_matrix_form form, spirv_place place, spirv_id stride,
                           uint32_t align, spirv_id stored) {
    spirv_module *module = &writer->module;
    uint32_t item = place.leaf ? place.leaf->unit * place.leaf->width : align, operands[6], count = 0;
    place.align = align;
    operands[count++] =
        place.leaf ? spirv_cell_pointer(writer, place.leaf, spirv_index_of(writer, &place, item))
                   : spirv_pointer_at(writer, &place,
                                      spirv_vector(module, spirv_scalar(module, PLAIT_U32), item / WORD), item);
    if (stored) operands[count++] = stored;
    operands[count++] = spirv_u32(module, form.is_column_major ? CooperativeMatrixLayoutColumnMajorKHR
                                                               : CooperativeMatrixLayoutRowMajorKHR);
    operands[count++] = spirv_with_u32(module, OpUDiv, stride, item);
    count += spirv_memory_operands(&place, operands + count);
    if (!stored)
        return spirv_value(module, OpCooperativeMatrixLoadKHR, spirv_matrix_type(module, form.matrix), operands, count);
    spirv_do(module, OpCooperativeMatrixStoreKHR, operands, count);
    return 0;
}

// The row, or the column, of each of the lane's elements. It is the low byte of a number in the table, whose other
// bytes keep a float from being subnormal.
static spirv_id *find_positions(spirv_writer *writer, ir_matrix matrix, bool finds_rows) {
    static const char names[WORD + 1]; // of the tables, by their elements' size
    uint32_t size = ir_scalars[matrix.scalar].size;
    uint8_t table[MAX_SIDE * WORD];
    INVARIANT(matrix.rows <= MAX_SIDE && matrix.columns <= MAX_SIDE);
    for (uint32_t i = 0; i < MAX_SIDE * size; i++) table[i] = (uint8_t)(i % size ? 0x3C : i / size);
    spirv_place place = spirv_read_only_place(spirv_table(writer, &names[size], table, (size_t)MAX_SIDE * size),
                                              SPIRV_MATRIX_ALIGNMENT);
    spirv_id whole = move_whole(writer, (ir_matrix_form){matrix, .is_column_major = finds_rows}, place,
                                spirv_u32(&writer->module, 0), SPIRV_MATRIX_ALIGNMENT, 0);
    spirv_id *positions = take_apart(writer, matrix, whole);
    for (uint32_t i = 0; i < element_count(writer, matrix); i++)
        positions[i] = spirv_with_u32(&writer->module, OpBitwiseAnd, positions[i], UINT8_MAX);
    return positions;
}

static spirv_id move_elements(spirv_writer *writer, const spirv_tile *tile, spirv_id stored) {
    ir_matrix matrix = tile->form.matrix;
    uint32_t count = element_count(writer, matrix);
    const spirv_id *rows = find_positions(writer, matrix, true), *columns = find_positions(writer, matrix, false);
    spirv_id *elements = stored ? take_apart(writer, matrix, stored) : ARENA_NEW(writer->scratch, spirv_id, count);
    for (uint32_t i = 0; i < count; i++) {
        if (stored)
            spirv_store_element(writer, tile, rows[i], columns[i], elements[i]);
        else
            elements[i] = spirv_load_element(writer, tile, rows[i], columns[i]);
    }
    return stored ? 0 : put_together(writer, matrix, elements, count);
}

// Whether the start and the stride are known to be multiples of `align` bytes, in workgroup memory.
static bool is_aligned(const ir_inst *access, uint32_t align) {
    const plait_type *type = access->variable->type;
    uint64_t item = ir_matrix_array(access)->stride,
             bits = item * ir_known_multiple(ir_access_data(access)[IR_MATRIX_STRIDE]);
    for (uint32_t i = 0; i < access->immediate; type = ir_type_child(type, ir_access_path(access)[i++]->bits)) {
        if (type->kind == PLAIT_TYPE_STRUCT) return false; // its leaves have other offsets
        bits |= type->stride * ir_known_multiple(ir_access_path(access)[i]);
    }
    return access->variable->space == IR_SPACE_WORKGROUP && bits % align == 0;
}

static spirv_id both(spirv_module *module, spirv_id first, spirv_id second) {
    return first ? spirv_binary(module, OpLogicalAnd, PLAIT_BOOL, first, second) : second;
}

// The condition under which Vulkan can move the matrix whole, or 0 if it always can.
static spirv_id can_move_whole(spirv_writer *writer, const ir_inst *access, const spirv_tile *tile, spirv_id stride,
                               uint32_t align) {
    spirv_module *module = &writer->module;
    const ir_value *condition = access->operands[0], *items = ir_access_data(access)[IR_MATRIX_STRIDE];
    uint32_t lines = ir_matrix_lines(tile->form),
             line_items = (ir_matrix_line_bytes(tile->form) - 1) / tile->item_bytes + 1;
    uint32_t least = access->op == IR_MATRIX_STORE ? line_items : 0,
             most = INT32_MAX / lines / tile->item_bytes - line_items;
    spirv_id holds = 0;
    if (!ir_is_constant(items) || items->bits < least || items->bits > most) // so that no offset overflows
        holds = spirv_binary(module, OpULessThanEqual, PLAIT_BOOL, spirv_with_u32(module, OpISub, tile->stride, least),
                             spirv_u32(module, most - least));
    if (!tile->form.fits || !ir_is_constant(condition) || !condition->bits) {
        spirv_id span =
            spirv_with_u32(module, OpIAdd, spirv_with_u32(module, OpIMul, tile->stride, lines - 1), line_items);
        holds = both(module, holds, spirv_binary(module, OpULessThanEqual, PLAIT_BOOL, span, tile->room));
    }
    if (is_aligned(access, align)) return holds;
    spirv_id start = tile->start.leaf
                         ? spirv_index_of(writer, &tile->start, 1)
                         : spirv_unary(module, OpUConvert, PLAIT_U32, spirv_address_of(writer, &tile->start));
    spirv_id rest =
        spirv_with_u32(module, OpBitwiseAnd, spirv_binary(module, OpBitwiseOr, PLAIT_U32, start, stride), align - 1);
    return both(module, holds, spirv_binary(module, OpIEqual, PLAIT_BOOL, rest, spirv_u32(module, 0)));
}

static void write_access(spirv_writer *writer, const ir_inst *access) {
    spirv_module *module = &writer->module;
    spirv_tile tile = spirv_tile_of(writer, access);
    ir_matrix matrix = tile.form.matrix;
    const spirv_leaf *leaf = tile.start.leaf;
    uint32_t align =
        MAX(MIN(ir_matrix_line_bytes(tile.form), SPIRV_MATRIX_ALIGNMENT), leaf ? leaf->unit * leaf->width : 0);
    spirv_id stored = access->op == IR_MATRIX_STORE
                          ? spirv_gather_matrix(writer, matrix, ir_access_data(access) + IR_MATRIX_WORDS)
                          : 0;
    spirv_id stride = spirv_with_u32(module, OpIMul, tile.stride, (uint32_t)tile.item_bytes);
    spirv_if choice = spirv_begin_if(module, can_move_whole(writer, access, &tile, stride, align));
    spirv_id whole = move_whole(writer, tile.form, tile.start, stride, align, stored), pieced = 0;
    if (choice.merge) spirv_begin_else(module, &choice);
    if (choice.merge) pieced = move_elements(writer, &tile, stored);
    spirv_end_if(module, &choice);
    if (!stored)
        spirv_define_matrix(writer, matrix, access->results,
                            spirv_join(module, &choice, spirv_matrix_type(module, matrix), whole, pieced));
}

// Products

static void write_multiply(spirv_writer *writer, const ir_inst *multiply) {
    ir_matrix_product product = ir_matrix_product_of(multiply);
    uint32_t operands[4] = {[3] = CooperativeMatrixOperandsMatrixASignedComponentsKHRMask |
                                  CooperativeMatrixOperandsMatrixBSignedComponentsKHRMask |
                                  CooperativeMatrixOperandsMatrixCSignedComponentsKHRMask |
                                  CooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask};
    ir_value **words = multiply->operands;
    for (ir_matrix_role role = IR_MATRIX_LEFT; role <= IR_MATRIX_RESULT; role++) {
        operands[role] = spirv_gather_matrix(writer, ir_matrix_operand(product, role), words);
        words += spirv_fragment_words(writer, ir_matrix_operand(product, role));
    }
    ir_matrix result = ir_matrix_moved(multiply);
    spirv_define_matrix(writer, result, multiply->results,
                        spirv_value(&writer->module, OpCooperativeMatrixMulAddKHR,
                                    spirv_matrix_type(&writer->module, result), operands,
                                    product.result == PLAIT_I32 ? 4 : 3));
}

void spirv_write_matrix_op(spirv_writer *writer, const ir_inst *inst) {
    if (inst->op == IR_MATRIX_MULTIPLY)
        return (writer->fragments ? write_multiply : spirv_emulate_matrix_multiply)(writer, inst);
    // A subgroup's own loads and stores are ordered, though they may give an element to different lanes.
    uint32_t start = writer->variables[inst->variable->index].matrix_stores_start;
    if (start && (inst->op == IR_MATRIX_STORE || inst->id >= start) && ir_matrix_lanes(inst) > 1)
        spirv_write_barrier(writer, ScopeSubgroup,
                            ir_is_binding(inst->variable) ? IR_BARRIER_STORAGE : IR_BARRIER_WORKGROUP);
    (writer->fragments ? write_access : spirv_emulate_matrix_access)(writer, inst);
}
