// Copying a kernel, so that the memory in which it was compiled can be freed.
#include "runtime/kernel_copy.h"

#include "base/map.h"
#include "ir/message.h"
#include "ir/passes/rewrite.h"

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

static void copy_instruction(rewriter *base, const ir_inst *inst) {
    if (!ir_op_is_access(inst->op) && inst->op != IR_LENGTH) return rewrite_copy(base, inst);
    ir_inst *copy = rewrite_copy_with(base, inst, rewrite_operands(base, inst, 0));
    copy->variable = base->out.kernel->variables.items[inst->variable->index];
}

const ir_kernel *kernel_copy(arena *memory, const ir_kernel *kernel) {
    arena *scratch = arena_child(memory);
    map copies = {.memory = scratch};
    rewriter base = rewrite_begin(memory, scratch, kernel, copy_instruction);
    ir_variable **variables = base.out.kernel->variables.items =
        ARENA_NEW(memory, ir_variable *, kernel->variables.count);
    for (size_t i = 0; i < kernel->variables.count; i++) {
        variables[i] = arena_copy(memory, kernel->variables.items[i], sizeof *variables[i]);
        variables[i]->name = arena_copy_string(memory, variables[i]->name);
        variables[i]->type = copy_type(memory, &copies, variables[i]->type);
        ir_copy_contents(memory, variables[i], variables[i]->contents);
        ir_copy_formats(memory, variables[i]);
    }
    const ir_kernel *copy = rewrite_kernel(&base, kernel);
    arena_release(scratch);
    return copy;
}
