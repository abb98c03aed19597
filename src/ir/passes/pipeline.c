// The passes, in their order.
#include "ir/passes/pipeline.h"

#include "ir/passes/passes.h"
#include "ir/verify.h"

typedef struct step {
    const char *name;
    ir_pass *run;
    bool cleans_up; // it is skipped unless the last step that does not clean up changed something
} step;

// clang-format off
static const step simplifying[] = {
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

static const step tidying[] = {
    {"promote", ir_promote, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const step guarding[] = {
    {"guard", ir_guard, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const step unrolling_for_wgpu[] = {
    {"unroll", ir_unroll_far, false},
    {"fold", ir_fold, true},
    {"guard", ir_guard, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
    {"repeat", ir_repeat_rounds, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};

static const step coarsening[] = {
    {"flatten", ir_flatten, false},
    {"coarsen", ir_coarsen, false},
    {"fold", ir_fold, false},
    {"dead code", ir_remove_dead_code, false},
};
// clang-format on

// Holds two versions of the code at a time.
static const ir_kernel *run_steps(arena *memory, const ir_kernel *kernel, const step *steps, size_t count) {
    arena *current = arena_child(memory), *next = arena_child(memory), *scratch = arena_child(memory);
    bool changed = false;
    for (const step *at = steps; at < steps + count; at++) {
        if (at->cleans_up && !changed) continue;
        const ir_kernel *result = at->run(next, scratch, kernel);
        arena_release(scratch);
        if (!at->cleans_up) changed = result != kernel;
        if (result != kernel) {
            arena *previous = current;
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

const ir_kernel *ir_simplify(arena *memory, const ir_kernel *kernel) {
    ir_verify(memory, kernel, "the front end");
    return run_steps(memory, kernel, simplifying, COUNT_OF(simplifying));
}

const ir_kernel *ir_contract(arena *memory, const ir_kernel *kernel) {
    size_t count = 1;
    while (simplifying[count - 1].run != ir_form_fma) count++;
    return run_steps(memory, kernel, simplifying, count);
}

const ir_kernel *ir_tidy(arena *memory, const ir_kernel *kernel) {
    ir_verify(memory, kernel, "fusion");
    return run_steps(memory, kernel, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_make_indirect(arena *memory, const ir_kernel *kernel) {
    kernel = ir_loop_over_grid(memory, memory, kernel);
    ir_verify(memory, kernel, "grid loop");
    return run_steps(memory, kernel, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_make_bounds_explicit(arena *memory, const ir_kernel *kernel) {
    return run_steps(memory, kernel, guarding, COUNT_OF(guarding));
}

const ir_kernel *ir_prepare_for_wgpu(arena *memory, const ir_kernel *kernel) {
    return run_steps(memory, kernel, unrolling_for_wgpu, COUNT_OF(unrolling_for_wgpu));
}

const ir_kernel *ir_coarsen_if_it_pays(arena *memory, const ir_kernel *kernel, uint32_t *out_factor) {
    bool pays = ir_is_worth_coarsening(memory, kernel);
    *out_factor = pays ? IR_COARSENING_FACTOR : 1;
    return pays ? run_steps(memory, kernel, coarsening, COUNT_OF(coarsening)) : kernel;
}

const ir_kernel *ir_make_subgroups_converge(arena *memory, const ir_kernel *kernel) {
    const ir_kernel *predicated = ir_predicate(memory, memory, kernel);
    if (predicated == kernel) return kernel;
    ir_verify(memory, predicated, "predicate");
    return run_steps(memory, predicated, tidying, COUNT_OF(tidying));
}

const ir_kernel *ir_prepare_for_few_threads(arena *memory, const ir_kernel *kernel) {
    kernel = run_steps(memory, kernel, &(step){"interleave", ir_interleave, false}, 1);
    return ir_make_bounds_explicit(memory, kernel);
}

const ir_kernel *ir_prepare_for_gang(arena *memory, const ir_kernel *kernel, ir_gang gang) {
    kernel = ir_unroll_for_gang(memory, memory, kernel);
    return run_steps(memory, ir_derive_ids(memory, memory, kernel, gang), tidying, COUNT_OF(tidying));
}
