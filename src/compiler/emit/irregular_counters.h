// Finds the loop counters whose trip count a GPU's compiler would get wrong as it unrolls the loop. It divides the
// distance to the bound by the step. That is wrong for an integer that moves away from its bound, and ends its loop by
// wrapping round, and for a float, which is rounded at each step.
//
//     for (var i = 0xfffffff9u; i > 6; i += 2)     runs four times, and five with Mesa 26
//     for (var i = -2147483646; i < 5; i--)        runs three times, and 2^31 with NVIDIA's 580 or CUDA 13.0
//
// The emitters for graphics drivers hide such a counter's value in each iteration. CUDA's forbids unrolling.
#ifndef PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H
#define PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H

#include "compiler/ir/ir.h"

// For each of the loop's parameters, whether it is one.
const bool *find_irregular_counters(struct arena *scratch, const ir_inst *loop);

#endif
