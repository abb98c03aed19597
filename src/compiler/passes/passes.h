// The IR passes, each in a file whose first comment says what it does and why. pipeline.c orders and runs them, and
// rewrite.h is what they are written with. Whatever NVRTC, WebGPU drivers and C compilers do well is left to those.
#ifndef PLAIT_COMPILER_PASSES_PASSES_H
#define PLAIT_COMPILER_PASSES_PASSES_H

#include "compiler/ir/ir.h"

// A pass never edits its input. It returns a new kernel in `arena`, or `kernel` itself if there was nothing to do, and
// takes time and memory linear in the kernel's size. `scratch` may be released as soon as it returns.
typedef const ir_kernel *ir_pass(struct arena *arena, struct arena *scratch, const ir_kernel *kernel);

enum { IR_MAX_PROMOTED_SIZE = 1024 }; // bytes of a variable that can become values

ir_pass ir_promote, ir_remove_dead_code, ir_form_fma, ir_fold, ir_unroll, ir_hoist, ir_guard;
ir_pass ir_compute_subgroup_ids, ir_decide_comparisons, ir_prefetch;
ir_pass ir_unroll_for_gang, ir_unroll_for_wgpu, ir_unroll_for_gpu, ir_unroll_along_rows, ir_interleave;
ir_pass ir_unroll_partially, ir_unroll_all_partially;

// These take the result of ir_guard().
ir_pass ir_remove_local_checks, ir_version_nests, ir_version_loops, ir_convert_short_ifs, ir_batch_checks;

// These two take only kernels for which ir_is_worth_coarsening() holds; the second, the result of the first.
ir_pass ir_flatten, ir_coarsen;

// These add variables, which live in `arena`. So they cannot be rows of a table in pipeline.c, which reuses its arenas.
ir_pass ir_loop_over_grid, ir_predicate;

// Gives a kernel whose results do not depend on what its workgroup memory starts with, or NULL if it cannot.
const ir_kernel *ir_initialise_by_stores(struct arena *arena, struct arena *scratch, const ir_kernel *kernel);

// Software pipelining of copies to workgroup memory, which may grow up to `max_bytes`. It adds variables too.
const ir_kernel *ir_pipeline_copies(struct arena *arena, struct arena *scratch, const ir_kernel *kernel,
                                    uint64_t max_bytes);

enum { IR_COARSENING_FACTOR = 4 };
bool ir_is_worth_coarsening(struct arena *scratch, const ir_kernel *kernel);

#endif
