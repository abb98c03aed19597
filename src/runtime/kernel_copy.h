// Copying a kernel, so that the memory in which it was compiled can be freed.
#ifndef PLAIT_RUNTIME_KERNEL_COPY_H
#define PLAIT_RUNTIME_KERNEL_COPY_H

#include "ir/ir.h"

// The copy shares nothing with `kernel`, not even a type or a name. Call it inside attempt().
const ir_kernel *kernel_copy(arena *memory, const ir_kernel *kernel);

#endif
