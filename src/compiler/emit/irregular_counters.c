// A counter is irregular if it is a loop's parameter that grows by sums and is compared with a bound, but is not the
// induction variable that passes/induction.h finds.
#include "compiler/emit/irregular_counters.h"

#include "compiler/passes/induction.h"

// The index of the parameter that the value is, or is a sum or a difference of; or -1.
static int64_t counter_in(const ir_inst *loop, const ir_value *value) {
    const ir_inst *sum = value->definition;
    if (sum == loop) return ir_parameter_index(value);
    for (int side = 0; sum && (sum->op == IR_ADD || sum->op == IR_SUB) && side < 2; side++)
        if (sum->operands[side]->definition == loop) return ir_parameter_index(sum->operands[side]);
    return -1;
}

// An exit test stands at the loop's top level, and the right side of an && one level down.
static void mark_compared(const ir_inst *loop, const ir_region *region, int depth, bool *is_irregular) {
    for (const ir_inst *inst = region->first; inst; inst = inst->next) {
        for (uint32_t arm = 0; depth && inst->op != IR_LOOP && arm < ir_region_count(inst); arm++)
            mark_compared(loop, &inst->construct->regions[arm], depth - 1, is_irregular);
        for (int side = 0; (inst->op == IR_LT || inst->op == IR_LE) && side < 2; side++) {
            int64_t index = counter_in(loop, inst->operands[side]);
            const ir_value *next = index < 0 ? NULL : ir_loop_latch(loop)->operands[index];
            if (next && next->definition != loop && counter_in(loop, next) == index) is_irregular[index] = true;
        }
    }
}

const bool *find_irregular_counters(struct arena *scratch, const ir_inst *loop) {
    bool *is_irregular = ARENA_NEW(scratch, bool, loop->operand_count);
    if (!ir_loop_latch(loop)) return is_irregular;
    mark_compared(loop, loop->construct->regions, 2, is_irregular);
    ir_induction plain;
    if (ir_find_induction(loop, &plain) && counter_in(loop, plain.counter) >= 0)
        is_irregular[counter_in(loop, plain.counter)] = false;
    return is_irregular;
}
