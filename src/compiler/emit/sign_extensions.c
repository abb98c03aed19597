// Looks at the operands of each product and left shift of 64 bits.
#include "compiler/emit/sign_extensions.h"

#include "compiler/ir/walk.h"

// Whether it could be, or become, a factor that fits a u32 and not an i32.
static bool is_risky_factor(const ir_value *factor) {
    uint64_t bits = factor->bits;
    return ir_is_constant(factor) && bits <= UINT32_MAX && (bits > INT32_MAX || !(bits & (bits - 1)));
}

static void mark_if_extended(bool *marked, const ir_value *value) {
    while (ir_defined_by(value, IR_BITCAST)) value = value->definition->operands[0];
    const ir_inst *conversion = ir_defined_by(value, IR_CONVERT);
    if (conversion && conversion->operands[0]->type == PLAIT_I32) marked[value->id] = true;
}

void mark_scaled_sign_extensions(struct arena *scratch, const ir_kernel *kernel, bool *marked) {
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op != IR_SHL && inst->op != IR_MUL) continue;
        if (inst->results->type != PLAIT_I64 && inst->results->type != PLAIT_U64) continue;
        if (inst->op == IR_SHL || is_risky_factor(inst->operands[1])) mark_if_extended(marked, inst->operands[0]);
        if (inst->op == IR_MUL && is_risky_factor(inst->operands[0])) mark_if_extended(marked, inst->operands[1]);
    }
}
