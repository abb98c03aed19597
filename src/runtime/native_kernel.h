// A kernel in CUDA C of the caller's. To the runtime it is an IR kernel with bindings and no code.
#ifndef PLAIT_RUNTIME_NATIVE_KERNEL_H
#define PLAIT_RUNTIME_NATIVE_KERNEL_H

#include "emit/c.h"
#include "plait/source.h"

// For a descriptor with `cuda` and a name.
plait_status native_check(const plait_kernel_desc *desc);

// These are called inside attempt(), with one that passed.
const ir_kernel *native_declare(arena *memory, const plait_kernel_desc *desc);
emitted native_emit(arena *memory, const plait_kernel_desc *desc, const ir_signature *signature);

#endif
