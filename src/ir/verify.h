// Checking that IR is well formed.
#ifndef PLAIT_IR_VERIFY_H
#define PLAIT_IR_VERIFY_H

#include "ir/ir.h"

// Abandons with PLAIT_ERROR_VALIDATION at the first instruction that breaks a rule of ir.h or op.h. `stage` says in
// the message what made the IR. It works in a child of `memory`, which it releases.
void ir_verify(arena *memory, const ir_kernel *kernel, const char *stage);

#endif
