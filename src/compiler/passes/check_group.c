// Sorts bounds checks into groups, and writes the parts of a group's test.
#include "compiler/passes/check_group.h"

#include <sys/param.h>

// Further apart, an access that is in range says little of its neighbour.
enum { MAX_DISTANCE = 1 << 20 };

const ir_value *ir_dividend_of(const ir_value *index, uint32_t *out_divisor) {
    const ir_inst *inst = index->definition;
    bool divides = inst && (inst->op == IR_DIV || inst->op == IR_SHR) && ir_is_constant(inst->operands[1]) &&
                   inst->operands[1]->bits - 1 < 31;
    *out_divisor = !divides             ? 1
                   : inst->op == IR_DIV ? (uint32_t)inst->operands[1]->bits
                                        : 1u << inst->operands[1]->bits;
    return divides ? inst->operands[0] : index;
}

ir_grouped_check ir_group_run(ir_check_groups *groups, const ir_value *index, uint32_t further, const ir_value *bound) {
    ir_check_group own = {.bound = bound};
    own.index = ir_dividend_of(index, &own.divisor);
    own.sum = ir_sum_of(own.index);
    if ((uint64_t)further * own.divisor > MAX_DISTANCE) return (ir_grouped_check){0};
    own.high = (int32_t)(further * own.divisor);
    for (ir_check_group *group = groups->items; group < groups->items + groups->count; group++) {
        int64_t distance = (int64_t)own.sum.constant - group->sum.constant;
        if (!ir_is_same(group->bound, own.bound) || group->divisor != own.divisor ||
            !ir_have_same_terms(&group->sum, &own.sum) || MAX(distance, -distance) > MAX_DISTANCE)
            continue;
        group->low = MIN(group->low, (int32_t)distance);
        group->high = MAX(group->high, (int32_t)distance + own.high);
        return (ir_grouped_check){group, (int32_t)distance};
    }
    if (groups->count == IR_MAX_CHECK_GROUPS) return (ir_grouped_check){0};
    groups->items[groups->count] = own;
    return (ir_grouped_check){&groups->items[groups->count++], 0};
}

ir_value *ir_lowest_index(ir_builder *out, const ir_check_group *group, ir_value *index) {
    return ir_binary(out, IR_ADD, index, ir_u32(out, (uint32_t)group->low));
}

ir_value *ir_lowest_limit(ir_builder *out, const ir_check_group *group, ir_value *bound) {
    uint32_t width = ir_group_width(group);
    if (group->divisor > 1)
        bound = ir_binary(out, IR_MUL, ir_binary(out, IR_MIN, bound, ir_u32(out, UINT32_MAX / group->divisor)),
                          ir_u32(out, group->divisor));
    return width ? ir_binary(out, IR_SUB, ir_binary(out, IR_MAX, bound, ir_u32(out, width)), ir_u32(out, width))
                 : bound;
}

ir_value *ir_wide_index(ir_builder *out, ir_grouped_check check, ir_value *lowest) {
    return ir_binary(out, IR_ADD, lowest, ir_constant(out, PLAIT_U64, (uint64_t)(check.distance - check.group->low)));
}
