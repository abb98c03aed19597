// The pass pipelines, which are how the rest of plait runs passes. Every compiled kernel goes through ir_simplify(),
// and each emitter then adds those for its target. A result lives in `arena` and shares the variables of `kernel`,
// which is not changed. Call them inside attempt().
#ifndef PLAIT_COMPILER_PASSES_PIPELINE_H
#define PLAIT_COMPILER_PASSES_PIPELINE_H

#include "compiler/passes/lanes.h"

// What every device but the reference runs. The result means the same, except that a product and a sum may have
// become one fma.
const ir_kernel *ir_simplify(struct arena *arena, const ir_kernel *kernel);

// ir_simplify() as far as fma contraction, the only pass that changes rounding. The conformance harness interprets
// this.
const ir_kernel *ir_contract(struct arena *arena, const ir_kernel *kernel);

// Replaces ir_simplify() for a kernel that was fused from simplified ones. It changes no rounding.
const ir_kernel *ir_tidy(struct arena *arena, const ir_kernel *kernel);

// Indirect dispatch. From a result of ir_simplify() it makes another, which may be launched on any one-dimensional
// grid, and runs the grid that is in one more binding: three u32 in its last slot. It runs nothing if global ids would
// overflow a u32. No other thread may be using the variables of `kernel`.
const ir_kernel *ir_make_indirect(struct arena *arena, const ir_kernel *kernel);

// For an emitter, after ir_simplify(): every index becomes a u32 that is in range whenever its access's condition
// holds, so the condition is all that the emitter tests.
const ir_kernel *ir_make_bounds_explicit(struct arena *arena, const ir_kernel *kernel);

typedef struct ir_gpu {
    uint64_t room_for_stages; // the bytes that workgroup memory may grow to; 0 where there are no asynchronous copies
    bool has_own_subgroups;   // they need not be IR_SUBGROUP_LANES neighbours
    bool needs_rows_unrolled; // the emitter merges loads of workgroup memory, which the driver would not
} ir_gpu;

// The same, for a GPU that we compile for ourselves. It overlaps loops' loads with their other work. The result may
// have other variables than `kernel`. `out_needs_zeros` tells whether it matters what workgroup memory starts with.
const ir_kernel *ir_prepare_for_gpu(struct arena *arena, const ir_kernel *kernel, ir_gpu gpu, bool *out_needs_zeros);

// After that, for a kernel that is not coarsened: loops and runs of accesses get versions without bounds checks, which
// run where one test shows that all would pass. An index there may be a u64.
const ir_kernel *ir_remove_checks(struct arena *arena, const ir_kernel *kernel);

// As ir_prepare_for_gpu(), with no loads started early. It unrolls more, since wgpu may hide trip counts from a driver.
const ir_kernel *ir_prepare_for_wgpu(struct arena *arena, const ir_kernel *kernel, bool *out_needs_zeros);

// For a graphics driver: partial unrolling. It takes more loops where wgpu will count the iterations of each.
const ir_kernel *ir_shorten_loops(struct arena *arena, const ir_kernel *kernel, bool are_counted);

// For a GPU, once bounds are explicit: thread coarsening, if the kernel is short and memory-bound. Each workgroup then
// does the work of `*out_factor` neighbours on the x axis; that is 1 otherwise. The kernel still sees the caller's
// grid, of which exactly the first groups[0] / *out_factor workgroups, rounded up, must run.
const ir_kernel *ir_coarsen_if_it_pays(struct arena *arena, const ir_kernel *kernel, uint32_t *out_factor);

typedef struct ir_math_needs {
    bool refines;            // quotients and square roots take a further step, which makes nearly all of them exact
    bool rounds_f64_wrongly; // the driver's round() and trunc() do, though its floor() and ceil() do not
} ir_math_needs;

// The last pass for a graphics driver, whose functions leave many cases open: it builds those from simpler ops.
const ir_kernel *ir_expand_math(struct arena *arena, const ir_kernel *kernel, ir_math_needs needs);

// For a GPU, after ir_make_bounds_explicit(): all lanes of a subgroup come to each subgroup call and barrier together.
// Returns `kernel` itself if they already do. Otherwise the result has further private variables.
const ir_kernel *ir_make_subgroups_converge(struct arena *arena, const ir_kernel *kernel);

// As ir_make_bounds_explicit(), for a fused prologue or epilogue, which computes several elements on too few threads to
// hide their latency.
const ir_kernel *ir_prepare_for_few_threads(struct arena *arena, const ir_kernel *kernel);

// For a CPU, after ir_make_bounds_explicit(): the ids come from the position in a gang, as ir_analyse_gang() needs.
const ir_kernel *ir_prepare_for_gang(struct arena *arena, const ir_kernel *kernel, ir_gang gang);

#endif
