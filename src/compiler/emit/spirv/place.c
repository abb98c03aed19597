// The place that an access's path leads to: in a leaf, at an address, or among the launch's arguments.
#include <sys/param.h>

#include "compiler/emit/spirv/memory.h"

enum { WORD = sizeof(uint32_t) };

// Adds the path's offset, of which the part that varies has the type `scalar`, to `*varying` and the place's constant.
static void add_path(spirv_writer *writer, const ir_inst *access, plait_scalar scalar, spirv_id *varying,
                     spirv_place *place) {
    spirv_module *module = &writer->module;
    const plait_type *type = access->variable->type;
    for (uint32_t i = 0; i < access->immediate; type = ir_type_child(type, ir_access_path(access)[i++]->bits)) {
        const ir_value *index = ir_access_path(access)[i];
        if (ir_is_constant(index)) place->constant += (int64_t)ir_type_child_offset(type, index->bits);
        if (ir_is_constant(index)) continue;
        spirv_id id = spirv_id_of(writer, index);
        if (ir_scalars[index->type].size != ir_scalars[scalar].size) id = spirv_unary(module, OpUConvert, scalar, id);
        id = spirv_binary(module, OpIMul, scalar, id, spirv_constant(module, scalar, type->stride));
        *varying = *varying ? spirv_binary(module, OpIAdd, scalar, *varying, id) : id;
    }
}

// A small uniform has both an address and room in the launch's arguments, which holds it where the address is 0.
static spirv_id address_of_small_uniform(spirv_writer *writer, const ir_slot *slot, bool is_by_value) {
    spirv_module *module = &writer->module;
    spirv_id value = spirv_binary(module, OpIAdd, PLAIT_U64, spirv_pushed_address(writer, SPIRV_PUSH_ARGUMENTS),
                                  spirv_constant(module, PLAIT_U64, slot->value_offset));
    if (is_by_value) return value;
    spirv_id address = spirv_binding_address(writer, slot->variable);
    spirv_id is_null = spirv_binary(module, OpIEqual, PLAIT_BOOL, address, spirv_constant(module, PLAIT_U64, 0));
    return spirv_select(module, PLAIT_U64, is_null, value, address);
}

// False if the load must read the arguments' copy in memory.
static bool find_among_push_constants(spirv_writer *writer, const ir_inst *load, spirv_place *place) {
    bool varies = false;
    for (uint32_t i = 0; i < load->immediate; i++) varies |= !ir_is_constant(ir_access_path(load)[i]);
    int first = varies ? spirv_push_whole(writer, load) : 0;
    if (first < 0) return false;
    place->kind = varies ? SPIRV_IN_PUSH_CONSTANTS : SPIRV_IN_ARGUMENTS;
    place->constant = varies ? (int64_t)first * WORD : ir_slot_of(writer->signature, load->variable)->value_offset;
    add_path(writer, load, PLAIT_U32, &place->bytes, place);
    return true;
}

static spirv_place place_in_global(spirv_writer *writer, const ir_inst *access) {
    const ir_variable *variable = access->variable;
    const ir_slot *slot = ir_slot_of(writer->signature, variable);
    spirv_place place = spirv_read_only_place(0, MIN(ir_access_type(access)->align, ASSUMED_ALIGNMENT));
    if (!slot) {
        place.address = spirv_table(writer, variable, variable->contents, variable->type->size);
    } else if (slot->value_offset) {
        bool is_by_value = writer->assumptions || variable->by_value;
        if (writer->assumptions) writer->assumptions[slot - writer->signature->slots] |= ASSUMES_BY_VALUE;
        if (is_by_value && find_among_push_constants(writer, access, &place)) return place;
        place.address = address_of_small_uniform(writer, slot, is_by_value);
    } else {
        place.address = spirv_binding_address(writer, variable);
        place.is_read_only = !variable->written && !variable->atomic && !ir_slot_may_alias(writer->signature, slot);
        place.is_ordered = variable->written &&
                           (writer->signature->has_barriers || writer->variables[variable->index].matrix_stores_start);
    }
    add_path(writer, access, PLAIT_U64, &place.address, &place);
    return place;
}

// Lavapipe makes a load whose address is the same in all lanes even where none of them is active, which would take a
// bad index out of range. So there each address seems to differ by lane.
spirv_place spirv_place_of(spirv_writer *writer, const ir_inst *access) {
    spirv_module *module = &writer->module;
    spirv_place place = (ir_is_global(access->variable) ? place_in_global : spirv_place_in_leaf)(writer, access);
    if (!writer->target->spirv.is_lavapipe || access->op == IR_STORE) return place;
    if (place.address)
        place.address = spirv_binary(module, OpIAdd, PLAIT_U64, place.address,
                                     spirv_unary(module, OpUConvert, PLAIT_U64, spirv_zero_of_lane(writer)));
    spirv_id *index = place.element ? &place.element : &place.bytes;
    if (*index && access->variable->space != IR_SPACE_PRIVATE)
        *index = spirv_add(module, *index, spirv_zero_of_lane(writer));
    return place;
}
