// The order of the passes. Each table is one pipeline, and the verifier runs after each of its passes.
#include "compiler/passes/pipeline.h"

#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"

typedef struct stage {
    const char *name;
    ir_pass *run;
    bool cleans_up; // it runs only if the last stage that is not a clean-up changed something
} stage;

// clang-format off
static const stage simplifying[] = {
    {"promote", ir_promote, false},
    {"dead code", ir_remove_dead_code, false},
    // Before folding merges equal products, so that what is contracted depends on the kernel's text alone.
    {"fma", ir_form_fma, false},
    {"fold", ir_fold, false},
    {"unroll", ir_unroll, false},
    {"fold", ir_fold, true},
    // Again, for inner loops whose counts came from outer ones.
    {"unroll", ir_unroll, false},
    {"fold", ir_fold, true},
    {"promote", ir_promote, false},
    {"hoist", ir_hoist, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage tidying[] = {
    {"promote", ir_promote, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage guarding[] = {
    {"guard", ir_guard, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage unrolling_for_wgpu[] = {
    {"unroll", ir_unroll_for_wgpu, false},
    {"fold", ir_fold, true},
    {"unroll", ir_unroll_for_wgpu, false},
    {"fold", ir_fold, true},
    {"decide comparisons", ir_decide_comparisons, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage unrolling_for_gpu[] = {
    {"subgroup ids", ir_compute_subgroup_ids, false}, // first, since some GPUs go without it
    {"fold", ir_fold, false},
    {"unroll", ir_unroll_for_gpu, false},
    {"fold", ir_fold, true},
    {"unroll", ir_unroll_for_gpu, false},
    {"fold", ir_fold, true},
    {"decide comparisons", ir_decide_comparisons, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage guarding_for_gpu[] = {
    {"prefetch", ir_prefetch, false},
    {"fold", ir_fold, true},
    {"dead code", ir_remove_dead_code, true},
    {"guard", ir_guard, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const stage removing_checks[] = {
    {"local checks", ir_remove_local_checks, false},
    {"dead code", ir_remove_dead_code, true},
    {"version nests", ir_version_nests, false},
    {"fold", ir_fold, true},
    {"dead code", ir_remove_dead_code, true},
    {"version loops", ir_version_loops, false},
    {"fold", ir_fold, true},
    {"dead code", ir_remove_dead_code, true},
    {"short ifs", ir_convert_short_ifs, false},
    {"fold", ir_fold, true},
    {"dead code", ir_remove_dead_code, true},
    {"batch checks", ir_batch_checks, false},
    {"fold", ir_fold, true},
    {"dead code", ir_remove_dead_code, true},
};

static const stage coarsening[] = {
    {"flatten", ir_flatten, false},
    {"coarsen", ir_coarsen, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};
// clang-format on

// Alternates between two arenas, so it holds only two versions of the code at a time.
static const ir_kernel *run_stages(struct arena *arena, const ir_kernel *kernel, const stage *stages, size_t count) {
    struct arena *current = arena_child(arena), *next = arena_child(arena), *scratch = arena_child(arena);
    bool changed = false;
    for (const stage *at = stages; at < stages + count; at++) {
        if (at->cleans_up && !changed) continue;
        const ir_kernel *result = at->run(next, scratch, kernel);
        arena_release(scratch);
        if (!at->cleans_up) changed = result != kernel;
        if (result != kernel) {
            struct arena *previous = current;
            current = next;
            next = previous;
            kernel = result;
            ir_verify(scratch, kernel, at->name);
        }
        arena_release(next);
    }
    arena_release(scratch);
    return kernel;
}

const ir_kernel *ir_simplify(struct arena *arena, const ir_kernel *kernel) {
    ir_verify(arena, kernel, "the front end");
    return run_stages(arena, kernel, simplifying, COUNT_OF(simplifying));
}

const ir_kernel *ir_contract(struct arena *arena, const ir_kernel *kernel) {
    size_t count = 1;
    while (simplifying[count - 1].run != ir_form_fma) count++;
    return run_stages(arena, kernel, simplifying, count);
}

const ir_kernel *ir_tidy(struct arena *arena, const ir_kernel *kernel) {
    ir_verify(arena, kernel, "fusion");
    return run_stages(arena, kernel, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_make_indirect(struct arena *arena, const ir_kernel *kernel) {
    kernel = ir_loop_over_grid(arena, arena, kernel);
    ir_verify(arena, kernel, "grid loop");
    return run_stages(arena, kernel, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_make_bounds_explicit(struct arena *arena, const ir_kernel *kernel) {
    return run_stages(arena, kernel, guarding, COUNT_OF(guarding));
}

const ir_kernel *ir_prepare_for_gpu(struct arena *arena, const ir_kernel *kernel, ir_gpu gpu, bool *out_needs_zeros) {
    static const stage rows[] = {{"unroll", ir_unroll_along_rows, false}, {"fold", ir_fold, true}};
    if (gpu.needs_rows_unrolled) kernel = run_stages(arena, kernel, rows, COUNT_OF(rows));
    size_t first = gpu.has_own_subgroups;
    kernel = run_stages(arena, kernel, unrolling_for_gpu + first, COUNT_OF(unrolling_for_gpu) - first);
    const ir_kernel *initialised = ir_initialise_by_stores(arena, arena, kernel);
    const ir_kernel *changed =
        initialised ? initialised : ir_pipeline_copies(arena, arena, kernel, gpu.room_for_stages);
    *out_needs_zeros = !initialised;
    if (changed != kernel) {
        ir_verify(arena, changed, initialised ? "initialise" : "pipeline copies");
        kernel = run_stages(arena, changed, tidying, COUNT_OF(tidying));
    }
    return run_stages(arena, kernel, guarding_for_gpu, COUNT_OF(guarding_for_gpu));
}

const ir_kernel *ir_remove_checks(struct arena *arena, const ir_kernel *kernel) {
    return run_stages(arena, kernel, removing_checks, COUNT_OF(removing_checks));
}

const ir_kernel *ir_prepare_for_wgpu(struct arena *arena, const ir_kernel *kernel, bool *out_needs_zeros) {
    kernel = run_stages(arena, kernel, unrolling_for_wgpu, COUNT_OF(unrolling_for_wgpu));
    const ir_kernel *initialised = ir_initialise_by_stores(arena, arena, kernel);
    *out_needs_zeros = !initialised;
    if (initialised && initialised != kernel) {
        ir_verify(arena, initialised, "initialise");
        kernel = run_stages(arena, initialised, tidying, COUNT_OF(tidying));
    }
    return ir_make_bounds_explicit(arena, kernel);
}

const ir_kernel *ir_shorten_loops(struct arena *arena, const ir_kernel *kernel, bool are_counted) {
    const stage stages[] = {{"unroll partially", are_counted ? ir_unroll_all_partially : ir_unroll_partially, false},
                            {"fold", ir_fold, true},
                            {"dead code", ir_remove_dead_code, true}};
    return run_stages(arena, kernel, stages, COUNT_OF(stages));
}

const ir_kernel *ir_coarsen_if_it_pays(struct arena *arena, const ir_kernel *kernel, uint32_t *out_factor) {
    bool pays = ir_is_worth_coarsening(arena, kernel);
    *out_factor = pays ? IR_COARSENING_FACTOR : 1;
    return pays ? run_stages(arena, kernel, coarsening, COUNT_OF(coarsening)) : kernel;
}

const ir_kernel *ir_make_subgroups_converge(struct arena *arena, const ir_kernel *kernel) {
    const ir_kernel *predicated = ir_predicate(arena, arena, kernel);
    if (predicated == kernel) return kernel;
    ir_verify(arena, predicated, "predicate");
    return run_stages(arena, predicated, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_prepare_for_few_threads(struct arena *arena, const ir_kernel *kernel) {
    static const stage stages[] = {{"subgroup ids", ir_compute_subgroup_ids, false},
                                   {"interleave", ir_interleave, false}};
    kernel = run_stages(arena, kernel, stages, COUNT_OF(stages));
    return ir_make_bounds_explicit(arena, kernel);
}

const ir_kernel *ir_prepare_for_gang(struct arena *arena, const ir_kernel *kernel, ir_gang gang) {
    kernel = ir_compute_subgroup_ids(arena, arena, ir_unroll_for_gang(arena, arena, kernel));
    return run_stages(arena, ir_derive_ids(arena, arena, kernel, gang), tidying, COUNT_OF(tidying));
}
