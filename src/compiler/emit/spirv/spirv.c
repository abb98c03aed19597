// Runs the passes for a Vulkan device, and writes the module around the kernel's functions.
#include <string.h>

#include "compiler/emit/lavapipe.h"
#include "compiler/emit/spirv/memory.h"
#include "compiler/passes/pipeline.h"

// A GPU's barrier may count subgroups, and hang if a part of one goes elsewhere. So where a kernel may miss a barrier,
// predication keeps each subgroup together. It serves subgroups of 32, the size of NVIDIA's, whose lanes can part.
static bool needs_predication(const spirv_writer *writer) {
    return writer->kernel->may_miss_barriers && writer->target->spirv.subgroup_size == IR_SUBGROUP_LANES;
}

// Vulkan fills every subgroup only in a workgroup whose x axis holds whole ones, so the three axes become one.
static void choose_subgroups(spirv_writer *writer) {
    uint32_t invocations = spirv_invocations(writer->kernel), lanes = writer->target->spirv.subgroup_size;
    writer->info->needs_subgroup_size = writer->signature->has_subgroups || needs_predication(writer);
    writer->is_flat = writer->info->needs_subgroup_size && invocations <= writer->target->limits.max_workgroup_size[0];
    writer->info->needs_full_subgroups =
        writer->is_flat && spirv_has(writer, SPIRV_FULL_SUBGROUPS) && lanes && invocations % lanes == 0;
}

// Returns whether workgroup memory must start as zeros.
static bool run_passes(spirv_writer *writer) {
    struct arena *scratch = writer->scratch;
    const spirv_target *device = &writer->target->spirv;
    bool needs_zeros;
    ir_gpu gpu = {.has_own_subgroups =
                      !writer->info->needs_full_subgroups || device->subgroup_size != IR_SUBGROUP_LANES,
                  .needs_rows_unrolled = true};
    const ir_kernel *kernel = ir_prepare_for_gpu(scratch, writer->kernel, gpu, &needs_zeros);
    kernel = ir_coarsen_if_it_pays(scratch, kernel, &writer->info->groups_per_block);
    // Versions without checks nest a little deeper.
    if (writer->info->groups_per_block == 1 && !(device->is_lavapipe && lavapipe_needs_wrappers(scratch, kernel)))
        kernel = ir_remove_checks(scratch, kernel);
    kernel = ir_shorten_loops(scratch, kernel, false);
    if (needs_predication(writer)) kernel = ir_make_subgroups_converge(scratch, kernel);
    ir_math_needs math = {.refines = !device->is_lavapipe || spirv_has(writer, SPIRV_FMA_F32),
                          .rounds_f64_wrongly = device->is_lavapipe};
    writer->kernel = ir_expand_math(scratch, kernel, math);
    return needs_zeros;
}

// An array of workgroup memory whose accesses are merged grows to a whole number of quads.
static bool has_room_for_quads(const spirv_writer *writer) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < writer->kernel->variables.count; i++) {
        const ir_variable *variable = writer->kernel->variables.items[i];
        if (variable->space == IR_SPACE_WORKGROUP && variable->used)
            bytes += ir_round_up(variable->type->size, 4 * sizeof(uint32_t));
    }
    return bytes <= writer->target->limits.max_workgroup_bytes;
}

static void set_modes(spirv_writer *writer) {
    spirv_module *module = &writer->module;
    const uint32_t *size = writer->kernel->workgroup_size, flat[] = {spirv_invocations(writer->kernel), 1, 1};
    if (writer->is_flat) size = flat;
    spirv_put(module, SPIRV_MODES, OpExecutionMode,
              WORDS(module->entry, ExecutionModeLocalSize, size[0], size[1], size[2]));
    if (writer->info->needs_subgroup_size && spirv_has(writer, SPIRV_MAXIMAL_RECONVERGENCE))
        spirv_set_mode(module, ExecutionModeMaximallyReconvergesKHR, 0, "SPV_KHR_maximal_reconvergence");
    for (plait_scalar type = PLAIT_F32; type <= PLAIT_F64; type += PLAIT_F64 - PLAIT_F32) {
        if (!module->scalars[type] ||
            !spirv_has(writer, type == PLAIT_F32 ? SPIRV_F32_KEEPS_SPECIALS : SPIRV_F64_KEEPS_SPECIALS))
            continue;
        spirv_require(module, CapabilitySignedZeroInfNanPreserve, NULL);
        spirv_set_mode(module, ExecutionModeSignedZeroInfNanPreserve, ir_scalar_width(type), NULL);
    }
}

static void zero_private_memory(spirv_writer *writer) {
    spirv_zero_variables(writer, IR_SPACE_PRIVATE);
}

static void zero_all_memory(spirv_writer *writer) {
    spirv_zero_variables(writer, IR_SPACE_WORKGROUP);
    zero_private_memory(writer);
}

emitted emit_spirv(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                   const compiler_target *target, bool serves_every_launch) {
    struct arena *scratch = arena_child(arena);
    ir_require_inlinable(scratch, kernel);
    spirv_writer writer = {.scratch = scratch,
                           .kernel = kernel,
                           .signature = signature,
                           .target = target,
                           .info = ARENA_NEW(arena, spirv_code_info, 1),
                           .assumptions = serves_every_launch ? NULL : ARENA_NEW(arena, uint8_t, signature->slot_count),
                           .tables = {.arena = scratch}};
    choose_subgroups(&writer);
    bool needs_zeros = run_passes(&writer);
    writer.all = ir_list_instructions(scratch, writer.kernel);
    writer.values = ARENA_NEW(scratch, spirv_id, writer.kernel->value_count);
    writer.merged = merge_accesses(scratch, writer.kernel, signature, writer.assumptions, has_room_for_quads(&writer));
    spirv_begin_module(&writer.module, scratch, kernel->line ? kernel->file : NULL);
    spirv_begin_inputs(&writer);
    spirv_plan_matrices(&writer);
    spirv_declare_variables(&writer);
    spirv_write_functions(&writer, needs_zeros ? zero_all_memory : zero_private_memory);
    spirv_end_inputs(&writer);
    set_modes(&writer);

    text out = {.arena = arena};
    spirv_end_module(&writer.module, &out);
    writer.info->module_size = (uint32_t)out.size;
    if (writer.tables.size) text_append(&out, writer.tables.bytes, writer.tables.size);
    arena_release(scratch);
    return (emitted){out.bytes, out.size, writer.info, .assumptions = writer.assumptions};
}

void spirv_describe_common_device(compiler_target *target) {
    strcpy(target->device_name, "vulkan");
    target->limits = (plait_limits){.max_workgroup_bytes = 16 << 10, .max_workgroup_size = {128, 128, 64}};
    target->emulated_matrix_lanes = 4;
    target->format = FORMAT_SPIRV;
    target->spirv = (spirv_target){SPIRV_8_BIT | SPIRV_16_BIT | SPIRV_F16 | SPIRV_F16_EXACT | SPIRV_F32_KEEPS_SPECIALS |
                                       SPIRV_BUFFER_ATOMICS_64 | SPIRV_WORKGROUP_ATOMICS_64,
                                   .push_constant_bytes = 128};
}
