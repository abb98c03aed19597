// sin(), cos() and tan() of f32 for expand_math.c. A driver's own are accurate only for angles of a few turns, and its
// sine not for tiny ones.
#ifndef PLAIT_COMPILER_PASSES_ANGLES_H
#define PLAIT_COMPILER_PASSES_ANGLES_H

#include "compiler/passes/rewrite.h"

typedef struct ir_angles ir_angles;

// For one rewriting of the kernel, in its scratch arena.
ir_angles *ir_find_angles(rewriter *base, const ir_kernel *kernel);

// Emits the replacement of a call, and gives its result.
ir_value *ir_expand_trigonometry(ir_angles *pass, const ir_inst *call);

#endif
