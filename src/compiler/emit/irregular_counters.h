// Finds the loop counters whose trip count Mesa's drivers would get wrong as they unroll the loop. They divide the
// distance to the bound by the step, which is wrong for an integer that ends its loop by wrapping round, and for a
// float, which is rounded at each step. An emitter hides such a counter's start from the driver.
//
//     for (var i = 0xfffffff9u; i > 6; i += 2)    runs four times, and not five
#ifndef PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H
#define PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H

#include "compiler/ir/ir.h"

// For each of the loop's parameters, whether it is one.
const bool *find_irregular_counters(struct arena *scratch, const ir_inst *loop);

#endif
