// Lists a kernel's instructions, and classifies an access's path.
#include "compiler/ir/walk.h"

#include <sys/param.h>

#include "compiler/ir/evaluate.h"

static void list_region(ir_inst_list *list, const ir_region *region) {
    for (const ir_inst *inst = region->first; inst; inst = ir_next(inst)) {
        list->items[list->count++] = inst;
        for (uint32_t i = 0; i < ir_region_count(inst); i++) list_region(list, &inst->construct->regions[i]);
    }
}

ir_inst_list ir_list_instructions(struct arena *arena, const ir_kernel *kernel) {
    ir_inst_list list = {ARENA_NEW(arena, const ir_inst *, kernel->inst_count), 0, kernel->inst_count};
    for (size_t i = 0; i < kernel->functions.count; i++) {
        list.items[list.count++] = kernel->functions.items[i];
        list_region(&list, kernel->functions.items[i]->construct->regions);
    }
    list_region(&list, &kernel->body);
    return list;
}

uint64_t ir_inlined_size(struct arena *scratch, const ir_kernel *kernel) {
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    uint64_t *sizes = ARENA_NEW(scratch, uint64_t, kernel->inst_count), total = 0, *own = &total; // by function id
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op == IR_FUNCTION) own = &sizes[inst->id];
        if (inst == kernel->body.first) own = &total;
        *own = MIN(*own + (inst->op == IR_CALL ? sizes[inst->target->id] : 1), IR_HUGE_SIZE);
    }
    return total;
}

ir_path_kind ir_classify_path(const ir_variable *variable, ir_value *const *operands, uint32_t depth,
                              uint64_t *out_offset) {
    bool fixed = ir_is_constant(operands[0]);
    if (fixed && !operands[0]->bits) return IR_PATH_OUT_OF_RANGE;
    const plait_type *type = variable->type;
    *out_offset = 0;
    for (uint32_t level = 1; level <= depth; level++) {
        const ir_value *index = operands[level];
        if (ir_is_constant(index)) {
            bool negative =
                ir_scalar_is(index->type, IR_CLASS_SIGNED) && ir_bits_to_signed(index->type, index->bits) < 0;
            if (negative || index->bits >= (type->count ? type->count : UINT32_MAX)) return IR_PATH_OUT_OF_RANGE;
            *out_offset += ir_type_child_offset(type, index->bits);
        }
        fixed = fixed && ir_is_constant(index) && type->count != 0;
        type = ir_type_child(type, index->bits);
    }
    return fixed ? IR_PATH_FIXED : IR_PATH_VARYING;
}

void ir_require_inlinable(struct arena *scratch, const ir_kernel *kernel) {
    if (!kernel->functions.count || ir_inlined_size(scratch, kernel) <= IR_MAX_INSTRUCTIONS) return;
    abandon(
        error_set(PLAIT_ERROR_LIMIT,
                  "kernel '%s' is past the limit of 2 million instructions after inlining, and this device's driver "
                  "inlines every call. Fix: call large functions from fewer places, for example from a loop, or "
                  "use device 'cuda' or 'cpu'.",
                  kernel->name));
}
