// Copying what a kernel shows to the outside, so that its code can be freed. Call these inside attempt().
#ifndef PLAIT_RUNTIME_INTERFACE_H
#define PLAIT_RUNTIME_INTERFACE_H

#include "ir/signature.h"

// The kernel's name, workgroup size and variables, with an empty body. It shares nothing with `kernel`.
const ir_kernel *interface_copy_kernel(arena *memory, const ir_kernel *kernel);

// The signature, pointing into the variables of `copy`.
const ir_signature *interface_copy_signature(arena *memory, const ir_signature *signature, const ir_kernel *copy);

#endif
