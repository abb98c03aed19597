// Finds the loop counters whose trip count a GPU's compiler may get wrong as it unrolls the loop. It divides the
// distance to the bound by the step. That is wrong for a float, which is rounded at each step; for an integer that
// wraps round; and where the distance overflows. "NVIDIA" is its driver 580, and the ptxas of CUDA 13.0.
//
//     for (var i = 0xfffffff9u; i > 6; i += 2)     runs 4 times, and 5 with Mesa 26
//     for (var i = low; i < 5; i--)                from -2147483646 runs 3 times, and some 2^31 with NVIDIA
//     for (var i = low; i < high; i += 1 << 27)    from -2e9 to 2e9 runs 30 times, and once with NVIDIA
//
// For a graphics driver, the emitter combines such a counter in each iteration with a zero that the driver cannot see,
// so that it is no induction variable and its loop is not unrolled. For CUDA it gives the loop a `#pragma unroll`.
#ifndef PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H
#define PLAIT_COMPILER_EMIT_IRREGULAR_COUNTERS_H

#include "compiler/ir/ir.h"

// Sets `marked`, by value id, for each such parameter of a loop.
//
// `with_private_indices` adds each counter that indexes a private array, where each invocation has its own trip count.
// Unrolled, such a loop leaves neighbours at different indices for its last iterations, and their accesses no longer
// share a cache line.
void mark_irregular_counters(struct arena *scratch, const ir_kernel *kernel, bool with_private_indices, bool *marked);

#endif
