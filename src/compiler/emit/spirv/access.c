// Loads, stores and atomics. An access that may be out of range stands in an if, except for many loads of read-only
// storage, which read zeros from a table instead, so that the driver can overlap them.
#include "compiler/emit/spirv/memory.h"

enum { WORD = sizeof(uint32_t), ZEROS = 256 };

// 0 where the access is always made.
static spirv_id condition_of(spirv_writer *writer, const ir_inst *access) {
    const ir_value *condition = access->operands[0];
    return ir_is_constant(condition) && condition->bits ? 0 : spirv_id_of(writer, condition);
}

static plait_scalar integer_of(uint32_t size) {
    return size > WORD ? PLAIT_U64 : PLAIT_U32;
}

// Loads and stores

// An if is an instruction shorter, and no worse in a loop that branches anyway, unless short_ifs.c has just removed
// one. A fallback keeps its ifs too, or the driver would merge its loads with the unchecked ones.
static bool reads_zeros_instead(const spirv_writer *writer, const ir_inst *load) {
    const ir_variable *variable = load->variable;
    return variable->space == IR_SPACE_STORAGE && !variable->written && !variable->atomic && !writer->is_in_fallback &&
           !ir_slot_may_alias(writer->signature, ir_slot_of(writer->signature, variable)) &&
           (!writer->loop_branches || ir_defined_by(load->operands[0], IR_AND));
}

// A small constant is added after the choice, so that the loads of one element's members share that.
static void redirect_to_zeros(spirv_writer *writer, spirv_id condition, spirv_place *place) {
    static const char zeros[ZEROS];
    if (place->constant < 0 || place->constant > ZEROS - 2 * ASSUMED_ALIGNMENT || place->constant % place->align) {
        place->address = spirv_address_of(writer, place);
        place->constant = 0;
    }
    place->address = spirv_select(&writer->module, PLAIT_U64, condition, place->address,
                                  spirv_table(writer, zeros, zeros, sizeof zeros));
}

// What one load or store moves: an access's own scalars, or the words of a merged group.
typedef struct movement {
    uint32_t size, count;
    const ir_value *values[IR_MAX_COMPONENTS]; // a load may leave some out
    const merged_access *group;
} movement;

static movement movement_of(const ir_inst *access, const merged_access *group) {
    const plait_type *type = ir_access_type(access);
    movement moved = {ir_scalars[type->scalar].size, group ? group->words : ir_type_components(type), .group = group};
    for (uint32_t i = 0; i < moved.count; i++)
        moved.values[i] = group                   ? group->values[i]
                          : access->op == IR_LOAD ? &access->results[i]
                                                  : ir_access_data(access)[i];
    return moved;
}

static spirv_place place_of(spirv_writer *writer, const ir_inst *access, const movement *moved) {
    spirv_place place = spirv_place_of(writer, access);
    if (moved->group) place.constant += moved->group->start;
    if (moved->group) place.align = moved->count * WORD;
    return place;
}

// Halves and bytes are unpacked after the guard. Inside it, that would wait for this load before the next could start.
static void write_load(spirv_writer *writer, const ir_inst *load, const movement *moved) {
    spirv_module *module = &writer->module;
    uint32_t bytes = moved->size * moved->count;
    bool unpacks = moved->size < WORD && bytes % WORD == 0 && ir_is_global(load->variable);
    uint32_t size = unpacks ? WORD : moved->size;
    spirv_id condition = condition_of(writer, load), bits[IR_MAX_COMPONENTS];
    bool redirects = condition && reads_zeros_instead(writer, load);
    spirv_if guard = spirv_begin_if(module, redirects ? 0 : condition);
    spirv_place place = place_of(writer, load, moved);
    if (redirects) redirect_to_zeros(writer, condition, &place);
    spirv_load(writer, &place, size, bytes / size, bits);
    spirv_end_if(module, &guard);
    for (uint32_t i = 0; i < bytes / size; i++)
        bits[i] = spirv_join(module, &guard, spirv_scalar(module, integer_of(size)), bits[i],
                             spirv_constant(module, integer_of(size), 0));
    for (uint32_t i = 0; i < moved->count; i++) {
        if (!moved->values[i]) continue;
        spirv_id own = bits[i * moved->size / size];
        if (unpacks) own = spirv_with_u32(module, OpShiftRightLogical, own, i * moved->size % WORD * 8);
        if (unpacks) own = spirv_with_u32(module, OpBitwiseAnd, own, (1u << 8 * moved->size) - 1);
        spirv_define(writer, moved->values[i], spirv_from_bits(writer, moved->values[i]->type, own));
    }
}

static void write_store(spirv_writer *writer, const ir_inst *store, const movement *moved) {
    spirv_id bits[IR_MAX_COMPONENTS];
    for (uint32_t i = 0; i < moved->count; i++)
        bits[i] = spirv_bits_of(writer, moved->values[i]->type, spirv_id_of(writer, moved->values[i]));
    spirv_if guard = spirv_begin_if(&writer->module, condition_of(writer, store));
    spirv_place place = place_of(writer, store, moved);
    spirv_store(writer, &place, moved->size, moved->count, bits);
    spirv_end_if(&writer->module, &guard);
}

// Atomics

static void require_64_bit_atomics(spirv_writer *writer, const spirv_place *place) {
    if (!spirv_has(writer, place->leaf ? SPIRV_WORKGROUP_ATOMICS_64 : SPIRV_BUFFER_ATOMICS_64))
        spirv_refuse(writer, place->leaf ? "uses 64-bit atomics in workgroup memory" : "uses 64-bit atomics",
                     "use 32-bit atomics");
    spirv_require(&writer->module, CapabilityInt64Atomics, NULL);
}

// Adds by exchanges, until no other invocation has come between the load and the store. Gives the old bits.
static spirv_id add_by_exchanges(spirv_writer *writer, const spirv_place *place, plait_scalar type, spirv_id addend) {
    spirv_module *module = &writer->module;
    uint32_t size = ir_scalars[type].size;
    spirv_id word = spirv_unsigned(module, size), pointer = spirv_pointer_to(writer, place, size);
    spirv_id scope = spirv_atomic_scope(writer, place), relaxed = spirv_u32(module, 0);
    spirv_loop loop =
        spirv_begin_loop(module, word, spirv_value(module, OpAtomicLoad, word, WORDS(pointer, scope, relaxed)));
    spirv_id sum =
        spirv_exact(module, spirv_binary(module, OpFAdd, type, spirv_from_bits(writer, type, loop.carried), addend));
    spirv_id seen =
        spirv_value(module, OpAtomicCompareExchange, word,
                    WORDS(pointer, scope, relaxed, relaxed, spirv_bits_of(writer, type, sum), loop.carried));
    spirv_end_loop(module, &loop, seen, spirv_binary(module, OpINotEqual, PLAIT_BOOL, seen, loop.carried));
    return spirv_value(module, OpLoad, word, WORDS(loop.variable));
}

static spirv_id add_float(spirv_writer *writer, const spirv_place *place, const ir_inst *access) {
    spirv_module *module = &writer->module;
    plait_scalar type = access->results->type;
    bool is_single = type == PLAIT_F32;
    spirv_id addend = spirv_id_of(writer, ir_access_data(access)[0]), scalar = spirv_scalar(module, type);
    if (access->op == IR_ATOMIC_SUB) addend = spirv_unary(module, OpFNegate, type, addend);
    if (place->leaf || !spirv_has(writer, is_single ? SPIRV_BUFFER_ATOMIC_ADD_F32 : SPIRV_BUFFER_ATOMIC_ADD_F64)) {
        if (!is_single) require_64_bit_atomics(writer, place);
        return add_by_exchanges(writer, place, type, addend);
    }
    spirv_require(module, is_single ? CapabilityAtomicFloat32AddEXT : CapabilityAtomicFloat64AddEXT,
                  "SPV_EXT_shader_atomic_float_add");
    spirv_id old = spirv_value(module, OpAtomicFAddEXT, scalar,
                               WORDS(spirv_pointer_at(writer, place, scalar, 0), spirv_atomic_scope(writer, place),
                                     spirv_u32(module, 0), addend));
    return spirv_bits_of(writer, type, old);
}

// Gives the old bits, if the op has a result.
static spirv_id write_atomic_op(spirv_writer *writer, const ir_inst *access, const spirv_place *place) {
    static const uint16_t ops[IR_OP_COUNT][2] = {
        [IR_ATOMIC_LOAD] = {OpAtomicLoad},
        [IR_ATOMIC_ADD] = {OpAtomicIAdd},
        [IR_ATOMIC_SUB] = {OpAtomicISub},
        [IR_ATOMIC_MIN] = {OpAtomicUMin, OpAtomicSMin},
        [IR_ATOMIC_MAX] = {OpAtomicUMax, OpAtomicSMax},
        [IR_ATOMIC_AND] = {OpAtomicAnd},
        [IR_ATOMIC_OR] = {OpAtomicOr},
        [IR_ATOMIC_XOR] = {OpAtomicXor},
        [IR_ATOMIC_EXCHANGE] = {OpAtomicExchange},
        [IR_ATOMIC_COMPARE_EXCHANGE] = {OpAtomicCompareExchange},
    };
    spirv_module *module = &writer->module;
    plait_scalar type = ir_access_type(access)->scalar;
    if (ir_scalar_is(type, IR_CLASS_FLOAT) && (access->op == IR_ATOMIC_ADD || access->op == IR_ATOMIC_SUB))
        return add_float(writer, place, access);
    uint32_t size = ir_scalars[type].size, count = 3;
    if (size > WORD) require_64_bit_atomics(writer, place);
    uint32_t operands[6] = {spirv_pointer_to(writer, place, size), spirv_atomic_scope(writer, place),
                            spirv_u32(module, 0)};
    if (access->op == IR_ATOMIC_COMPARE_EXCHANGE) operands[count++] = operands[2];
    for (uint32_t i = ir_ops[access->op].operands; i--;) // SPIR-V takes the new value before the expected one
        operands[count++] = spirv_bits_of(writer, type, spirv_id_of(writer, ir_access_data(access)[i]));
    if (access->op == IR_ATOMIC_STORE) {
        spirv_do(module, OpAtomicStore, operands, count);
        return 0;
    }
    const uint16_t *op = ops[access->op];
    return spirv_value(module, op[op[1] && ir_scalar_is(type, IR_CLASS_SIGNED)], spirv_unsigned(module, size), operands,
                       count);
}

// A branch around an atomic keeps the loads of later iterations from being issued early. So in workgroup memory, one
// that is out of range goes to a spare cell instead.
static void redirect_to_spare_cell(spirv_module *module, spirv_id condition, spirv_place *place) {
    spirv_id element =
        spirv_add(module, place->element, spirv_u32(module, (uint32_t)place->constant / place->leaf->unit));
    place->element = spirv_select(module, PLAIT_U32, condition, element, spirv_u32(module, place->leaf->cell_count));
    place->constant = 0;
}

static void write_atomic(spirv_writer *writer, const ir_inst *access) {
    spirv_module *module = &writer->module;
    plait_scalar type = ir_access_type(access)->scalar, integer = integer_of(ir_scalars[type].size);
    spirv_id condition = condition_of(writer, access), zero = spirv_constant(module, integer, 0);
    spirv_place place = spirv_place_of(writer, access);
    bool redirects = condition && place.leaf && place.leaf->has_spare_cell;
    if (redirects) redirect_to_spare_cell(module, condition, &place);
    spirv_if guard = spirv_begin_if(module, redirects ? 0 : condition);
    spirv_id old = write_atomic_op(writer, access, &place);
    spirv_end_if(module, &guard);
    if (!old) return;
    old = redirects ? spirv_select(module, integer, condition, old, zero)
                    : spirv_join(module, &guard, spirv_scalar(module, integer), old, zero);
    spirv_define(writer, access->results, spirv_from_bits(writer, type, old));
    if (access->op != IR_ATOMIC_COMPARE_EXCHANGE) return;
    spirv_id exchanged =
        spirv_binary(module, OpIEqual, PLAIT_BOOL, old, spirv_id_of(writer, ir_access_data(access)[0]));
    if (condition)
        exchanged = spirv_select(module, PLAIT_BOOL, condition, exchanged, spirv_constant(module, PLAIT_BOOL, true));
    spirv_define(writer, &access->results[1], exchanged);
}

// Private memory starts as zeros, so a variable's first access need not make it so again.
static void write_zeros(spirv_writer *writer, const ir_inst *zero, bool is_first) {
    if (is_first && !writer->is_in_loop) return;
    spirv_if guard = spirv_begin_if(&writer->module, condition_of(writer, zero));
    spirv_zero_part(writer, zero);
    spirv_end_if(&writer->module, &guard);
}

void spirv_write_access(spirv_writer *writer, const ir_inst *access) {
    bool *is_touched = &writer->variables[access->variable->index].is_touched, is_first = !*is_touched;
    *is_touched = true;
    if (access->op == IR_ZERO) return write_zeros(writer, access, is_first);
    if (ir_ops[access->op].rule == IR_RULE_ATOMIC) return write_atomic(writer, access);
    const merged_access *group = writer->merged[access->id];
    if (group && !merged_stands_at(group, access)) return;
    const ir_inst *first = group ? group->members[0] : access;
    movement moved = movement_of(first, group);
    (access->op == IR_LOAD ? write_load : write_store)(writer, first, &moved);
}
