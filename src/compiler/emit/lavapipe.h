// Keeps a kernel within the nesting that lavapipe, Mesa's Vulkan driver in software, runs correctly.
//
// Mesa turns the code after a conditional jump into that condition's other arm, so a long switch or a series of early
// returns nests as deep as it is long, and lavapipe ignores conditions past a depth of 80. Where that could happen,
// every jump leaves by a wrapper: a loop that runs once, which no compiler can prove, so that Mesa keeps its exits as
// jumps.
#ifndef PLAIT_COMPILER_EMIT_LAVAPIPE_H
#define PLAIT_COMPILER_EMIT_LAVAPIPE_H

#include "compiler/ir/ir.h"

// Abandons if the kernel would nest too deeply even with them.
bool lavapipe_needs_wrappers(struct arena *scratch, const ir_kernel *kernel);

#endif
