// Loads and stores of integers at a place, in the widest units that the place and the device allow. Where the device
// cannot store less than a word, two atomics change a part of one.
#include "compiler/emit/spirv/memory.h"

#include <sys/param.h>

enum { WORD = sizeof(uint32_t), MAX_UNITS = 8 };

// Pointers

static spirv_id declare_block(spirv_module *module, spirv_id member, uint32_t stride, bool is_read_only) {
    const uint32_t key[] = {OpMemberDecorate, member, stride, is_read_only};
    void **known = map_slot(&module->declared, key, sizeof key);
    if (*known) return (spirv_id)(uintptr_t)*known;
    if (stride) {
        spirv_id element = member;
        spirv_put(module, SPIRV_GLOBALS, OpTypeRuntimeArray, WORDS(member = spirv_new_id(module), element));
        spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(member, DecorationArrayStride, stride));
    }
    spirv_id block = spirv_new_id(module);
    spirv_put(module, SPIRV_GLOBALS, OpTypeStruct, WORDS(block, member));
    spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(block, DecorationBlock));
    spirv_put(module, SPIRV_DECORATIONS, OpMemberDecorate, WORDS(block, 0, DecorationOffset, 0));
    if (is_read_only) {
        spirv_put(module, SPIRV_DECORATIONS, OpMemberDecorate, WORDS(block, 0, DecorationNonWritable));
        spirv_put(module, SPIRV_DECORATIONS, OpMemberDecorate, WORDS(block, 0, DecorationRestrict));
    }
    *known = (void *)(uintptr_t)block;
    return block;
}

spirv_id spirv_block(spirv_module *module, spirv_id member) {
    return declare_block(module, member, 0, false);
}

spirv_id spirv_address_of(spirv_writer *writer, const spirv_place *place) {
    if (!place->constant) return place->address;
    return spirv_binary(&writer->module, OpIAdd, PLAIT_U64, place->address,
                        spirv_constant(&writer->module, PLAIT_U64, (uint64_t)place->constant));
}

// SPIRV-Cross, which is how Vulkan runs on Metal, orders the accesses through a pointer only if that is from a
// variable.
static spirv_id through_variable(spirv_module *module, spirv_id type, spirv_id pointer) {
    const uint32_t key[] = {OpVariable, module->function, type};
    void **known = map_slot(&module->declared, key, sizeof key);
    spirv_id variable = *known ? (spirv_id)(uintptr_t)*known : spirv_variable(module, StorageClassFunction, type);
    if (!*known) spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(variable, DecorationAliasedPointer));
    *known = (void *)(uintptr_t)variable;
    spirv_do(module, OpStore, WORDS(variable, pointer));
    return spirv_value(module, OpLoad, type, WORDS(variable));
}

// It goes through a block, since only a member can tell the driver that nothing writes it.
spirv_id spirv_pointer_at(spirv_writer *writer, const spirv_place *place, spirv_id type, uint32_t stride) {
    spirv_module *module = &writer->module;
    spirv_id block = declare_block(module, type, stride, place->is_read_only), zero = spirv_u32(module, 0);
    spirv_id pointer = spirv_pointer(module, StorageClassPhysicalStorageBuffer, block);
    spirv_id start = spirv_value(module, OpConvertUToPtr, pointer, WORDS(spirv_address_of(writer, place)));
    if (!place->is_read_only) start = through_variable(module, pointer, start);
    const uint32_t chain[] = {start, zero, zero};
    return spirv_value(module, OpAccessChain, spirv_pointer(module, StorageClassPhysicalStorageBuffer, type), chain,
                       stride ? 3 : 2);
}

// The part of the offset that is not whole elements, where some of it varies.
static spirv_id varying_bytes(spirv_writer *writer, const spirv_place *place) {
    return spirv_with_u32(&writer->module, OpIAdd, place->bytes, (uint32_t)place->constant);
}

spirv_id spirv_index_of(spirv_writer *writer, const spirv_place *place, uint32_t unit) {
    spirv_module *module = &writer->module;
    spirv_id index = 0;
    if (place->element) index = spirv_with_u32(module, OpIMul, place->element, place->leaf->element_bytes / unit);
    if (place->bytes)
        return spirv_add(module, index, spirv_with_u32(module, OpUDiv, varying_bytes(writer, place), unit));
    uint32_t constant = (uint32_t)place->constant / unit;
    return index ? spirv_with_u32(module, OpIAdd, index, constant) : spirv_u32(module, constant);
}

spirv_id spirv_cell_type(spirv_module *module, const spirv_leaf *leaf) {
    return spirv_vector(module, spirv_unsigned(module, leaf->unit), leaf->width);
}

// `component` may be 0, for the whole cell.
static spirv_id leaf_pointer(spirv_writer *writer, const spirv_leaf *leaf, spirv_id cell, spirv_id component) {
    spirv_module *module = &writer->module;
    if (leaf->interleaving)
        cell = spirv_add(module, spirv_with_u32(module, OpIMul, cell, leaf->interleaving),
                         spirv_invocation_id(writer, IR_LOCAL_INDEX, 0));
    spirv_id type = component ? spirv_unsigned(module, leaf->unit) : spirv_cell_type(module, leaf);
    const uint32_t chain[] = {leaf->variable, cell, component};
    return spirv_value(module, OpAccessChain, spirv_pointer(module, leaf->storage_class, type), chain,
                       component ? 3 : 2);
}

spirv_id spirv_cell_pointer(spirv_writer *writer, const spirv_leaf *leaf, spirv_id cell) {
    return leaf_pointer(writer, leaf, cell, 0);
}

// The offset, modulo `period`, times `scale` over `unit`. Whole elements must be multiples of the period.
static spirv_id remainder_of(spirv_writer *writer, const spirv_place *place, uint32_t period, uint32_t unit,
                             uint32_t scale) {
    spirv_module *module = &writer->module;
    bool is_at_address = place->kind == SPIRV_AT_ADDRESS;
    if (!place->bytes && !is_at_address) return spirv_u32(module, (uint32_t)place->constant % period / unit * scale);
    spirv_id bytes = is_at_address ? spirv_unary(module, OpUConvert, PLAIT_U32, spirv_address_of(writer, place))
                                   : varying_bytes(writer, place);
    spirv_id units = spirv_with_u32(module, OpUDiv, spirv_with_u32(module, OpBitwiseAnd, bytes, period - 1), unit);
    return spirv_with_u32(module, OpIMul, units, scale);
}

spirv_id spirv_pointer_to(spirv_writer *writer, const spirv_place *place, uint32_t size) {
    const spirv_leaf *leaf = place->leaf;
    if (!leaf) return spirv_pointer_at(writer, place, spirv_unsigned(&writer->module, size), 0);
    uint32_t cell_bytes = leaf->unit * leaf->width;
    spirv_id cell = spirv_index_of(writer, place, cell_bytes);
    return leaf_pointer(writer, leaf, cell,
                        leaf->width > 1 ? remainder_of(writer, place, cell_bytes, leaf->unit, 1) : 0);
}

spirv_id spirv_atomic_scope(spirv_writer *writer, const spirv_place *place) {
    return spirv_u32(&writer->module, place->leaf ? ScopeWorkgroup : ScopeQueueFamily);
}

uint32_t spirv_memory_operands(const spirv_place *place, uint32_t *out_operands) {
    out_operands[0] = place->is_ordered ? MemoryAccessNonPrivatePointerMask : 0;
    if (place->leaf) return out_operands[0] != 0;
    out_operands[0] |= MemoryAccessAlignedMask;
    out_operands[1] = place->align;
    return 2;
}

// Whole units

static spirv_place moved_by(const spirv_place *place, uint32_t bytes) {
    spirv_place moved = *place;
    moved.constant += bytes;
    if (bytes) moved.align = MIN(place->align, bytes & -bytes);
    return moved;
}

static spirv_id load_through(spirv_writer *writer, const spirv_place *place, spirv_id type, spirv_id pointer) {
    uint32_t operands[3] = {pointer};
    return spirv_value(&writer->module, OpLoad, type, operands, 1 + spirv_memory_operands(place, operands + 1));
}

static void store_through(spirv_writer *writer, const spirv_place *place, spirv_id pointer, spirv_id value) {
    uint32_t operands[4] = {pointer, value};
    spirv_do(&writer->module, OpStore, operands, 2 + spirv_memory_operands(place, operands + 2));
}

// The components of the one vector in which `count` units can move, or 0 if they must move singly. A vec3 in a leaf
// takes its padding along, unless a matrix may lie there.
static uint32_t vector_width(const spirv_place *place, uint32_t count) {
    const spirv_leaf *leaf = place->leaf;
    if (count == 1 || place->kind > SPIRV_IN_LEAF) return 0;
    if (!leaf) return count;
    bool fills = count == leaf->width || (count == 3 && leaf->width == 4 && !leaf->has_matrices);
    return fills && place->align >= leaf->unit * leaf->width ? leaf->width : 0;
}

static spirv_id vector_pointer(spirv_writer *writer, const spirv_place *place, spirv_id type) {
    if (!place->leaf) return spirv_pointer_at(writer, place, type, 0);
    return spirv_cell_pointer(writer, place->leaf,
                              spirv_index_of(writer, place, place->leaf->unit * place->leaf->width));
}

static spirv_id unit_type(spirv_writer *writer, const spirv_place *place, uint32_t unit) {
    if (!place->leaf && unit < WORD)
        spirv_require(&writer->module,
                      unit == 1 ? CapabilityStorageBuffer8BitAccess : CapabilityStorageBuffer16BitAccess, NULL);
    return spirv_unsigned(&writer->module, unit);
}

static spirv_id load_unit(spirv_writer *writer, const spirv_place *place, uint32_t unit) {
    if (place->kind == SPIRV_IN_ARGUMENTS) return spirv_argument(writer, (uint32_t)place->constant);
    if (place->kind == SPIRV_IN_PUSH_CONSTANTS) return spirv_pushed_word(writer, spirv_index_of(writer, place, WORD));
    return load_through(writer, place, unit_type(writer, place, unit), spirv_pointer_to(writer, place, unit));
}

static void load_units(spirv_writer *writer, const spirv_place *place, uint32_t unit, uint32_t count, spirv_id *out) {
    spirv_module *module = &writer->module;
    uint32_t width = vector_width(place, count);
    spirv_id scalar = unit_type(writer, place, unit), type = width ? spirv_vector(module, scalar, width) : 0;
    spirv_id vector = width ? load_through(writer, place, type, vector_pointer(writer, place, type)) : 0;
    for (uint32_t i = 0; i < count; i++) {
        spirv_place own = moved_by(place, i * unit);
        out[i] =
            width ? spirv_value(module, OpCompositeExtract, scalar, WORDS(vector, i)) : load_unit(writer, &own, unit);
        if (unit < WORD) out[i] = spirv_unary(module, OpUConvert, PLAIT_U32, out[i]);
    }
}

static void store_units(spirv_writer *writer, const spirv_place *place, uint32_t unit, uint32_t count,
                        spirv_id *units) {
    spirv_module *module = &writer->module;
    uint32_t width = vector_width(place, count);
    spirv_id scalar = unit_type(writer, place, unit);
    for (uint32_t i = 0; i < count; i++) {
        spirv_place own = moved_by(place, i * unit);
        if (unit < WORD) units[i] = spirv_value(module, OpUConvert, scalar, WORDS(units[i]));
        if (!width) store_through(writer, &own, spirv_pointer_to(writer, &own, unit), units[i]);
    }
    if (!width) return;
    if (count < width) units[count] = spirv_zero(module, scalar);
    spirv_id type = spirv_vector(module, scalar, width);
    spirv_id vector = spirv_value(module, OpCompositeConstruct, type, units, width);
    store_through(writer, place, vector_pointer(writer, place, type), vector);
}

// Cuts or joins integers of one size into those of another, the low bits first.
static void regroup(spirv_module *module, const spirv_id *given, uint32_t from, uint32_t to, uint32_t count,
                    spirv_id *out) {
    plait_scalar wide = MAX(from, to) > WORD ? PLAIT_U64 : PLAIT_U32;
    for (uint32_t i = 0; i < count; i++) {
        out[i] = given[i * to / from];
        if (to < from) {
            spirv_id shift = spirv_u32(module, i * to % from * 8);
            if (i * to % from) out[i] = spirv_binary(module, OpShiftRightLogical, wide, out[i], shift);
            if (from > WORD) out[i] = spirv_unary(module, OpUConvert, PLAIT_U32, out[i]);
            out[i] = spirv_with_u32(module, OpBitwiseAnd, out[i], UINT32_MAX >> (32 - 8 * to));
        }
        for (uint32_t part = 0; to > from && part < to / from; part++) {
            spirv_id bits = given[i * to / from + part];
            if (to > WORD) bits = spirv_unary(module, OpUConvert, PLAIT_U64, bits);
            if (part) bits = spirv_binary(module, OpShiftLeftLogical, wide, bits, spirv_u32(module, part * from * 8));
            out[i] = part ? spirv_binary(module, OpBitwiseOr, wide, out[i], bits) : bits;
        }
    }
}

// Parts of a word

static spirv_place enclosing_word(spirv_writer *writer, const spirv_place *place) {
    spirv_place word = *place;
    word.align = WORD;
    if (place->kind != SPIRV_AT_ADDRESS) return word; // an index is rounded down anyway
    word.address = spirv_binary(&writer->module, OpBitwiseAnd, PLAIT_U64, spirv_address_of(writer, place),
                                spirv_constant(&writer->module, PLAIT_U64, -(uint64_t)WORD));
    word.constant = 0;
    return word;
}

// Whether other invocations may be changing the rest of the word.
static bool is_contended(const spirv_place *place) {
    const spirv_leaf *leaf = place->leaf;
    return leaf ? leaf->storage_class == StorageClassWorkgroup && !leaf->interleaving && leaf->has_narrow_stores
                : !place->is_read_only;
}

static spirv_id load_part(spirv_writer *writer, const spirv_place *place, uint32_t size) {
    spirv_module *module = &writer->module;
    spirv_place whole = enclosing_word(writer, place);
    spirv_id word = !is_contended(place) ? load_unit(writer, &whole, WORD)
                                         : spirv_value(module, OpAtomicLoad, spirv_scalar(module, PLAIT_U32),
                                                       WORDS(spirv_pointer_to(writer, &whole, WORD),
                                                             spirv_atomic_scope(writer, place), spirv_u32(module, 0)));
    word = spirv_binary(module, OpShiftRightLogical, PLAIT_U32, word, remainder_of(writer, place, WORD, 1, 8));
    return spirv_with_u32(module, OpBitwiseAnd, word, (1u << 8 * size) - 1);
}

static void store_part(spirv_writer *writer, const spirv_place *place, uint32_t size, spirv_id value) {
    spirv_module *module = &writer->module;
    spirv_place whole = enclosing_word(writer, place);
    spirv_id type = spirv_scalar(module, PLAIT_U32), pointer = spirv_pointer_to(writer, &whole, WORD);
    spirv_id shift = remainder_of(writer, place, WORD, 1, 8);
    spirv_id mask = spirv_binary(module, OpShiftLeftLogical, PLAIT_U32, spirv_u32(module, (1u << 8 * size) - 1), shift);
    spirv_id bits = spirv_binary(module, OpShiftLeftLogical, PLAIT_U32, value, shift);
    spirv_id kept = spirv_binary(module, OpBitwiseOr, PLAIT_U32, spirv_unary(module, OpNot, PLAIT_U32, mask), bits);
    if (!is_contended(place)) {
        spirv_id rest =
            spirv_binary(module, OpBitwiseAnd, PLAIT_U32, load_through(writer, &whole, type, pointer), kept);
        return store_through(writer, &whole, pointer, spirv_binary(module, OpBitwiseOr, PLAIT_U32, rest, bits));
    }
    spirv_id scope = spirv_atomic_scope(writer, place), relaxed = spirv_u32(module, 0);
    spirv_value(module, OpAtomicAnd, type, WORDS(pointer, scope, relaxed, kept));
    spirv_value(module, OpAtomicOr, type, WORDS(pointer, scope, relaxed, bits));
}

// Loads and stores

static uint32_t unit_for(const spirv_writer *writer, const spirv_place *place, uint32_t size, uint32_t count) {
    if (place->leaf) return place->leaf->unit;
    if (place->kind != SPIRV_AT_ADDRESS || (size < WORD && size * count >= WORD && place->align >= WORD)) return WORD;
    return size >= WORD || spirv_has(writer, size == 1 ? SPIRV_8_BIT : SPIRV_16_BIT) ? size : WORD;
}

// How many of the integers fill whole units.
static uint32_t count_in_units(const spirv_place *place, uint32_t size, uint32_t count, uint32_t unit) {
    return unit <= size ? count : place->align < unit ? 0 : count * size / unit * unit / size;
}

void spirv_load(spirv_writer *writer, const spirv_place *place, uint32_t size, uint32_t count, spirv_id *out_values) {
    uint32_t unit = unit_for(writer, place, size, count), whole = count_in_units(place, size, count, unit);
    spirv_id units[MAX_UNITS] = {0};
    if (whole) load_units(writer, place, unit, whole * size / unit, units);
    regroup(&writer->module, units, unit, size, whole, out_values);
    for (uint32_t i = whole; i < count; i++) {
        spirv_place own = moved_by(place, i * size);
        if (unit_for(writer, &own, size, 1) == size)
            load_units(writer, &own, size, 1, out_values + i);
        else
            out_values[i] = load_part(writer, &own, size);
    }
}

void spirv_store(spirv_writer *writer, const spirv_place *place, uint32_t size, uint32_t count,
                 const spirv_id *values) {
    uint32_t unit = unit_for(writer, place, size, count), whole = count_in_units(place, size, count, unit);
    spirv_id units[MAX_UNITS] = {0}, narrow[IR_MAX_COMPONENTS] = {0};
    for (uint32_t i = 0; i < count; i++)
        narrow[i] =
            size < unit ? spirv_with_u32(&writer->module, OpBitwiseAnd, values[i], (1u << 8 * size) - 1) : values[i];
    regroup(&writer->module, narrow, size, unit, whole * size / unit, units);
    if (whole) store_units(writer, place, unit, whole * size / unit, units);
    for (uint32_t i = whole; i < count; i++) {
        spirv_place own = moved_by(place, i * size);
        if (unit_for(writer, &own, size, 1) == size)
            store_units(writer, &own, size, 1, narrow + i);
        else
            store_part(writer, &own, size, narrow[i]);
    }
}
