// Finds the conversions of signed integers to 64 bits that a graphics driver must not see through. NVIDIA's driver 580
// gives `i64(x) * 2147483648` the wrong sign, as if it multiplied two i32. A driver may also make that factor out of
// shifts and smaller powers of two. The emitter combines each such value with a zero that the driver cannot see.
#ifndef PLAIT_COMPILER_EMIT_SIGN_EXTENSIONS_H
#define PLAIT_COMPILER_EMIT_SIGN_EXTENSIONS_H

#include "compiler/ir/ir.h"

// Sets `marked`, by value id, for each.
void mark_scaled_sign_extensions(struct arena *scratch, const ir_kernel *kernel, bool *marked);

#endif
