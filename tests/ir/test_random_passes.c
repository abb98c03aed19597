// The passes keep the meaning of random kernels. Interpreting their result needs no compiler and no GPU, so this
// tries many more kernels than the devices do, and sees a missing bounds check even where it changes no word.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "backends/reference/subgroup.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "support/random_kernel.h"

typedef struct job {
    const random_kernel *random;
    bool optimise;
    const ir_kernel *kernel;
    const ir_signature *signature;
    uint32_t factor; // by which it was coarsened
} job;

enum { MAX_INVOCATIONS = 256 };

static uint32_t coarsened_count, outlined_count, versioned_count, pipelined_count, predicated_count, bad_index_count,
    stray_lane_count;
static uint64_t calls_made[MAX_INVOCATIONS]; // a hash of each invocation's subgroup calls and barriers, in their order

static void compile(void *context) {
    job *work = context;
    const char *source = work->random->source;
    plait_kernel_desc desc = {
        .wgsl = source, .wgsl_size = strlen(source), .name = text_of(&test_memory, "seed %u", work->random->seed)};
    work->kernel = source_lower(&test_memory, &desc);
    if (work->optimise) work->kernel = ir_simplify(&test_memory, work->kernel);
    work->signature = ir_signature_create(&test_memory, work->kernel);
    if (!work->optimise) return;
    work->kernel = ir_prepare_for_gpu(&test_memory, work->kernel,
                                      (ir_gpu){.room_for_stages = 1 << 20, .needs_rows_unrolled = true}, &(bool){0});
    work->kernel = ir_coarsen_if_it_pays(&test_memory, work->kernel, &work->factor);
    coarsened_count += work->factor > 1;
    const ir_kernel *checked = work->kernel;
    if (work->factor == 1) work->kernel = ir_remove_checks(&test_memory, checked);
    versioned_count += work->kernel->inst_count > checked->inst_count;
    const ir_kernel *converged = ir_make_subgroups_converge(&test_memory, work->kernel);
    predicated_count += converged != work->kernel;
    work->kernel = converged;
    uint64_t untiled_bytes = work->signature->workgroup_bytes;
    work->signature = ir_signature_create(&test_memory, converged);
    pipelined_count += work->signature->workgroup_bytes > untiled_bytes;
}

static const ir_arguments *bind(const job *work) {
    ir_arguments *arguments = arena_allocate(&test_memory, work->signature->arguments_size, 1);
    memcpy(arguments->groups, work->random->groups, sizeof arguments->groups);
    for (uint32_t i = 0; i < work->signature->slot_count; i++) {
        const ir_variable *variable = work->signature->slots[i].variable;
        const plait_type *tail = ir_type_runtime_array(variable->type);
        size_t tail_size = work->random->bindings[variable->binding].size - variable->type->size;
        arguments->slots[i] = (ir_argument){(uintptr_t)work->random->bindings[variable->binding].words,
                                            tail ? tail_size / tail->stride : 0, 0};
    }
    return arguments;
}

static void count_bad_index(__attribute__((unused)) reference_observer *observer,
                            __attribute__((unused)) const reference_invocation *self,
                            __attribute__((unused)) const ir_inst *access, __attribute__((unused)) uint32_t depth,
                            __attribute__((unused)) uint32_t length) {
    bad_index_count++;
}

static void note_call(__attribute__((unused)) reference_observer *observer, const reference_invocation *self,
                      const ir_inst *done) {
    if (done->op == IR_BARRIER || ir_synchronises_subgroup(done))
        calls_made[self->index] = calls_made[self->index] * 1000003 + done->id + 1;
}

// After the passes the last invocation goes first, so a race in the kernel shows too. A subgroup keeps its order.
static void run_workgroup(const job *work, reference_workgroup group) {
    struct arena arena = {0};
    const uint32_t *size = work->signature->workgroup_size;
    uint32_t count = size[0] * size[1] * size[2];
    bool is_reversed = work->optimise && !work->signature->has_subgroups;
    assert_in_range(count, 1, MAX_INVOCATIONS);
    memset(calls_made, 0, sizeof calls_made);
    group.memory = arena_allocate(&arena, work->signature->workgroup_bytes, 1);
    group.callers = ARENA_NEW(&arena, const ir_inst *, work->kernel->inst_count);
    group.passed = ARENA_NEW(&arena, uint64_t, work->kernel->value_count);
    reference_invocation *all = ARENA_NEW(&arena, reference_invocation, count);
    for (uint32_t i = 0; i < count; i++) {
        all[i] = (reference_invocation){work->kernel->body.first, NULL, is_reversed ? count - 1 - i : i,
                                        ARENA_NEW(&arena, uint64_t, work->kernel->value_count),
                                        arena_allocate(&arena, work->signature->private_bytes, 1)};
    }
    while (all[0].next) {
        for (uint32_t i = 0; i < count; i += IR_SUBGROUP_LANES)
            reference_resume_subgroup(&group, &all[i], MIN(count - i, IR_SUBGROUP_LANES));
    }
    for (uint32_t i = 0; i < count; i++) stray_lane_count += calls_made[i] != calls_made[i - i % IR_SUBGROUP_LANES];
    arena_release(&arena);
}

static plait_status interpret(job work) {
    static const _Atomic int never;
    plait_status status = attempt(compile, &work);
    if (status != PLAIT_OK) return status;
    reference_observer observer = {.on_bad_index = count_bad_index, .on_instruction = note_call};
    outlined_count += work.optimise && work.kernel->functions.count;
    reference_workgroup group = {.kernel = work.kernel,
                                 .signature = work.signature,
                                 .arguments = bind(&work),
                                 .cancel = &never,
                                 .observer = work.optimise ? &observer : NULL};
    const uint32_t *groups = work.random->groups;
    bad_index_count = stray_lane_count = 0;
    for (uint32_t row = 0; row < groups[1] * groups[2]; row++) {
        group.id[1] = row % groups[1];
        group.id[2] = row / groups[1];
        for (group.id[0] = 0; group.id[0] * work.factor < groups[0]; group.id[0]++) run_workgroup(&work, group);
    }
    if (stray_lane_count) return error_set(PLAIT_ERROR_VALIDATION, "lanes of one subgroup made different calls");
    return bad_index_count ? error_set(PLAIT_ERROR_VALIDATION, "an index is out of range with no guard") : PLAIT_OK;
}

static plait_status interpret_as_written(const random_kernel *kernel) {
    return interpret((job){kernel, .factor = 1});
}

static plait_status interpret_after_the_passes(const random_kernel *kernel) {
    return interpret((job){kernel, .optimise = true});
}

static bool has_no_subgroups(const random_kernel *kernel) {
    return !(kernel->features & PLAIT_FEATURE_SUBGROUPS);
}

static bool has_subgroups(const random_kernel *kernel) {
    return !has_no_subgroups(kernel);
}

// CUDA's calls name every lane of the warp, so one that a lane missed would hang, or take a value of another call.
TEST(after_predication_all_lanes_of_a_subgroup_make_the_same_calls_and_results_are_as_before) {
    compare_on_random_kernels(interpret_as_written, interpret_after_the_passes, has_subgroups, 600, 2000);
    if (!getenv("PLAIT_RANDOM_KERNELS")) assert_in_range(predicated_count, 30, 600);
}

TEST(the_passes_keep_the_meaning_and_guard_every_index) {
    compare_on_random_kernels(interpret_as_written, interpret_after_the_passes, has_no_subgroups, 400, 2000);
    if (getenv("PLAIT_RANDOM_KERNELS")) return;
    assert_in_range(coarsened_count, 10, 400);
    assert_in_range(outlined_count, 30, 400);
    assert_in_range(versioned_count, 30, 400);
    assert_in_range(pipelined_count, 5, 400);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_passes_keep_the_meaning_and_guard_every_index),
        cmocka_unit_test(after_predication_all_lanes_of_a_subgroup_make_the_same_calls_and_results_are_as_before),
    };
    return RUN_TESTS(tests, argc, argv);
}
