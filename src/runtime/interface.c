// Copying what a kernel shows to the outside, so that its code can be freed.
#include "runtime/interface.h"

#include <string.h>

#include "base/map.h"

// Types share their parts, so without `copies` the work could double with each level.
static const plait_type *copy_type(arena *memory, map *copies, const plait_type *type) {
    void **known = map_slot(copies, &type, sizeof type);
    if (*known) return *known;
    plait_type *copy = *known = arena_copy(memory, type, sizeof *type);
    if (type->element) copy->element = copy_type(memory, copies, type->element);
    if (type->kind != PLAIT_TYPE_STRUCT) return copy;
    copy->name = arena_copy_string(memory, type->name);
    const plait_member **members = ARENA_NEW(memory, const plait_member *, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        plait_member *member = arena_copy(memory, type->members[i], sizeof *member);
        member->name = arena_copy_string(memory, member->name);
        member->type = copy_type(memory, copies, member->type);
        members[i] = member;
    }
    copy->members = members;
    return copy;
}

const ir_kernel *interface_copy_kernel(arena *memory, const ir_kernel *kernel) {
    map copies = {.memory = arena_child(memory)};
    ir_kernel *copy = ARENA_NEW(memory, ir_kernel, 1);
    copy->name = arena_copy_string(memory, kernel->name);
    memcpy(copy->workgroup_size, kernel->workgroup_size, sizeof copy->workgroup_size);
    for (size_t i = 0; i < kernel->variables.count; i++) {
        ir_variable *variable = arena_copy(memory, kernel->variables.items[i], sizeof *variable);
        variable->name = arena_copy_string(memory, variable->name);
        variable->type = copy_type(memory, &copies, variable->type);
        LIST_PUSH(memory, &copy->variables, variable);
    }
    arena_release(copies.memory);
    return copy;
}

const ir_signature *interface_copy_signature(arena *memory, const ir_signature *signature, const ir_kernel *copy) {
    ir_signature *kept = arena_copy(memory, signature, sizeof *signature);
    kept->locations = arena_copy(memory, kept->locations, copy->variables.count * sizeof *kept->locations);
    kept->slots = arena_copy(memory, kept->slots, kept->slot_count * sizeof *kept->slots);
    for (ir_slot *slot = kept->slots; slot < kept->slots + kept->slot_count; slot++)
        slot->variable = copy->variables.items[slot->variable->index];
    return kept;
}
