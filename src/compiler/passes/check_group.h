// Bounds checks that can be made together: those against one bound, of indices that lie constants apart. One test of
// the lowest index covers them all, and shows that none has wrapped. So in code that it guards, the indices can be
// 64-bit sums, whose constants a compiler folds into its loads' addresses.
#ifndef PLAIT_COMPILER_PASSES_CHECK_GROUP_H
#define PLAIT_COMPILER_PASSES_CHECK_GROUP_H

#include "compiler/ir/build.h"
#include "compiler/ir/sum.h"

enum { IR_MAX_CHECK_GROUPS = 16 };

typedef struct ir_check_group {
    const ir_value *index, *bound; // of its first check; see ir_dividend_of()
    uint32_t divisor;
    ir_sum sum;        // that index
    int32_t low, high; // the others' least and greatest distances from it
} ir_check_group;

typedef struct ir_check_groups {
    ir_check_group items[IR_MAX_CHECK_GROUPS];
    uint32_t count;
} ir_check_groups;

// Where a check was put.
typedef struct ir_grouped_check {
    const ir_check_group *group; // or NULL if there was no room
    int32_t distance;            // from that group's first
} ir_grouped_check;

// A check of `i / 4`, as for bytes that are packed in words, counts as one of `i`, with a divisor. Any other index is
// its own dividend.
const ir_value *ir_dividend_of(const ir_value *index, uint32_t *out_divisor);

// Adds the checks that a u32, and the `further` numbers after it, are below the bound.
ir_grouped_check ir_group_run(ir_check_groups *groups, const ir_value *index, uint32_t further, const ir_value *bound);

// Adds a comparison `index < bound` of u32, as guard.c makes them.
static inline ir_grouped_check ir_group_check(ir_check_groups *groups, const ir_inst *check) {
    return ir_group_run(groups, check->operands[0], 0, check->operands[1]);
}

// These take a group's first index and its bound in the new code. All its checks pass if the lowest is below the limit.
ir_value *ir_lowest_index(ir_builder *out, const ir_check_group *group, ir_value *index);
ir_value *ir_lowest_limit(ir_builder *out, const ir_check_group *group, ir_value *bound);

// A check's index, from its group's lowest as a u64, where the divisor is 1.
ir_value *ir_wide_index(ir_builder *out, ir_grouped_check check, ir_value *lowest);

static inline uint32_t ir_group_width(const ir_check_group *group) {
    return (uint32_t)(group->high - group->low);
}

#endif
