// The table of ops.
#include "ir/op.h"

enum { IR_CLASS_NONE = 0, IR_CLASS_BITS = IR_CLASS_INTEGER | IR_CLASS_BOOL };

const ir_op_info ir_ops[IR_OP_COUNT] = {
#define X(id, name, rule, classes, operands, results) {name, IR_RULE_##rule, IR_CLASS_##classes, operands, results},
    IR_OPS(X)
#undef X
};
