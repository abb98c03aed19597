// Summarises what a kernel reads and writes, and lays out its arguments and its memory.
#include "compiler/ir/signature.h"

#include <string.h>

#include "compiler/ir/matrix.h"
#include "compiler/ir/walk.h"

enum { VARIABLE_ALIGNMENT = 16 }; // that of the widest access that any device makes

static bool comes_before(const ir_variable *a, const ir_variable *b) {
    return a->group != b->group ? a->group < b->group : a->binding < b->binding;
}

static void add_slot(ir_signature *signature, const ir_kernel *kernel, const ir_variable *variable) {
    if (signature->slot_count == IR_MAX_BINDINGS) {
        abandon(error_set(PLAIT_ERROR_LIMIT,
                          "kernel '%s' is past the limit of %d bindings. Fix: gather some into one struct or array.",
                          kernel->name, IR_MAX_BINDINGS));
    }
    uint32_t at = signature->slot_count++;
    for (; at > 0 && comes_before(variable, signature->slots[at - 1].variable); at--)
        signature->slots[at] = signature->slots[at - 1];
    bool is_row = signature->workgroup_size[1] == 1 && signature->workgroup_size[2] == 1;
    signature->slots[at] = (ir_slot){.variable = variable,
                                     .streamed = true,
                                     .own_element = is_row && variable->type->kind == PLAIT_TYPE_ARRAY,
                                     .first_write = UINT32_MAX};
}

static void lay_out_arguments(ir_signature *signature) {
    uint64_t size = sizeof(ir_arguments) + signature->slot_count * sizeof(ir_argument);
    // Uniforms that can only be passed by value get their room first.
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < signature->slot_count; i++) {
            const ir_variable *variable = signature->slots[i].variable;
            signature->locations[variable->index] = i;
            if (variable->formats) signature->log = &signature->slots[i];
            uint64_t value_size = ir_round_up(variable->type->size, VARIABLE_ALIGNMENT);
            if (variable->space != IR_SPACE_UNIFORM || variable->by_value != (pass == 0)) continue;
            if (size + value_size > IR_MAX_ARGUMENTS_SIZE || (value_size > IR_MAX_VALUE_SIZE && !variable->by_value))
                continue;
            signature->slots[i].value_offset = (uint32_t)size;
            size += value_size;
        }
    }
    signature->arguments_size = (uint32_t)size;
}

static void allocate_variable(ir_signature *signature, const ir_variable *variable, uint64_t *space_bytes) {
    uint32_t align = variable->type->align < VARIABLE_ALIGNMENT ? variable->type->align : VARIABLE_ALIGNMENT;
    // Arrays of scalars get the widest alignment too, so that a compiler may merge neighbouring accesses.
    uint64_t offset =
        ir_round_up(*space_bytes, variable->type->size >= VARIABLE_ALIGNMENT ? VARIABLE_ALIGNMENT : align);
    signature->locations[variable->index] = offset;
    *space_bytes = offset + variable->type->size < IR_HUGE_SIZE ? offset + variable->type->size : IR_HUGE_SIZE;
}

static void summarise_access(ir_slot *slot, const ir_inst *access, bool in_loop) {
    in_loop |= ir_op_is_matrix(access->op); // it touches many elements, as a loop would
    if (in_loop || ir_ops[access->op].rule == IR_RULE_ATOMIC) slot->streamed = false;
    if (in_loop || access->immediate == 0 || !ir_is_global_x(ir_access_path(access)[0])) slot->own_element = false;
    if (access->op != IR_STORE && access->op != IR_MATRIX_STORE) slot->reads_end = access->id + 1;
    if (ir_op_writes(access->op) && access->id < slot->first_write) slot->first_write = access->id;
}

static void summarise(ir_signature *signature, struct arena *scratch, const ir_kernel *kernel) {
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    bool *is_allocated = ARENA_NEW(scratch, bool, kernel->variables.count);
    uint32_t loops_end = 0;
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op == IR_LOOP && ir_last_id(inst) > loops_end) loops_end = ir_last_id(inst);
        if (inst->op == IR_BARRIER) signature->has_barriers = true;
        bool is_matrix_op = ir_op_is_matrix(inst->op);
        if (is_matrix_op ? ir_matrix_lanes(inst) > 1 : ir_synchronises_subgroup(inst) || ir_op_is_subgroup_id(inst->op))
            signature->has_subgroups = true;
        for (uint32_t r = 0; r < inst->result_count; r++) signature->scalar_types |= 1u << inst->results[r].type;
        for (uint32_t o = 0; !is_matrix_op && o < inst->operand_count; o++) // a matrix's form is no u64 of the kernel's
            signature->scalar_types |= 1u << inst->operands[o]->type;
        if (!ir_op_is_access(inst->op)) continue;
        const ir_variable *variable = inst->variable;
        if (inst->op != IR_ZERO) signature->scalar_types |= 1u << ir_access_type(inst)->scalar;
        if (ir_is_binding(variable))
            summarise_access(&signature->slots[signature->locations[variable->index]], inst,
                             inst->id < loops_end || ir_is_in_function(kernel, inst));
        // Most private variables have become values by now, and take no memory.
        if (variable->space == IR_SPACE_PRIVATE && !is_allocated[variable->index])
            allocate_variable(signature, variable, &signature->private_bytes);
        is_allocated[variable->index] = true;
    }
}

// Far past every device's limit. It lets emitters multiply the sizes, and write them as i32.
static void check_workgroup(const ir_kernel *kernel) {
    const uint32_t *size = kernel->workgroup_size;
    if ((uint64_t)size[0] * size[1] <= INT32_MAX / size[2]) return;
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "kernel '%s' has a workgroup of %u x %u x %u, which no device runs. Fix: use at most 1024 "
                      "invocations in a workgroup.",
                      kernel->name, size[0], size[1], size[2]));
}

// Likewise, so that an offset into that memory fits an i32.
static void check_memory(const ir_kernel *kernel, uint64_t bytes, const char *kind) {
    if (bytes <= INT32_MAX) return;
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "kernel '%s' has 2 GiB or more of %s, which no device holds. Fix: move large arrays to a storage "
                      "buffer.",
                      kernel->name, kind));
}

const ir_signature *ir_signature_create(struct arena *arena, const ir_kernel *kernel) {
    check_workgroup(kernel);
    ir_signature *signature = ARENA_NEW(arena, ir_signature, 1);
    size_t count = kernel->variables.count;
    memcpy(signature->workgroup_size, kernel->workgroup_size, sizeof signature->workgroup_size);
    signature->slots = ARENA_NEW(arena, ir_slot, count < IR_MAX_BINDINGS ? count : IR_MAX_BINDINGS);
    signature->locations = ARENA_NEW(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        const ir_variable *variable = kernel->variables.items[i];
        if (!variable->used) continue;
        signature->has_atomics |= variable->atomic;
        if (ir_is_binding(variable)) add_slot(signature, kernel, variable);
        if (variable->space == IR_SPACE_WORKGROUP) allocate_variable(signature, variable, &signature->workgroup_bytes);
    }
    lay_out_arguments(signature);
    struct arena *scratch = arena_child(arena);
    summarise(signature, scratch, kernel);
    arena_release(scratch);
    check_memory(kernel, signature->workgroup_bytes, "workgroup memory");
    check_memory(kernel, signature->private_bytes, "private and function variables");
    return signature;
}

bool ir_slots_work_in_place(const ir_slot *read, const ir_slot *written) {
    return read->own_element && written->own_element && read->variable->space == IR_SPACE_STORAGE &&
           read->variable->type->stride == written->variable->type->stride && read->reads_end <= written->first_write;
}

bool ir_slot_may_alias(const ir_signature *signature, const ir_slot *slot) {
    for (const ir_slot *other = signature->slots; other < signature->slots + signature->slot_count; other++) {
        if (slot->variable->written == other->variable->written) continue;
        if (slot->variable->written ? ir_slots_work_in_place(other, slot) : ir_slots_work_in_place(slot, other))
            return true;
    }
    return false;
}
