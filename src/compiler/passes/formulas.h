// Shorthand for the files that write a function as a formula of simpler ops: expand_math.c and angles.c.
#ifndef PLAIT_COMPILER_PASSES_FORMULAS_H
#define PLAIT_COMPILER_PASSES_FORMULAS_H

#include "compiler/ir/build.h"

#define NEAR_ZERO 0.0625 // below it, an odd function is computed from its series

// An op on a value and a number of its type.
static inline ir_value *with(ir_builder *out, ir_op op, ir_value *x, double y) {
    return ir_binary(out, op, x, ir_number(out, op == IR_SHL || op == IR_SHR ? PLAIT_U32 : x->type, y));
}

static inline ir_value *exceeds(ir_builder *out, ir_value *x, double bound) {
    return ir_binary(out, IR_LT, ir_number(out, x->type, bound), x);
}

static inline ir_value *choose(ir_builder *out, ir_value *condition, ir_value *x, ir_value *y) {
    return ir_ternary(out, IR_SELECT, condition, x, y);
}

static inline ir_value *with_sign_of(ir_builder *out, ir_value *x, ir_value *size) {
    return choose(out, with(out, IR_LT, x, 0), ir_unary(out, IR_NEG, size), size);
}

#endif
