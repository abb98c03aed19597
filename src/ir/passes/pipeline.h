// The passes, in their order.
#ifndef PLAIT_IR_PASSES_PIPELINE_H
#define PLAIT_IR_PASSES_PIPELINE_H

#include "ir/ir.h"

// What every device but the reference runs. The result means the same, except that a product and a sum may have
// become one fma. Its code lives in `memory`, and it shares the variables of `kernel`, which is not changed.
const ir_kernel *ir_simplify(arena *memory, const ir_kernel *kernel);

#endif
