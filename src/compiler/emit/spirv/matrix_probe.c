// The module that asks a driver for the lengths of its cooperative matrices, which Vulkan tells only a running kernel.
#include "compiler/emit/spirv/memory.h"
#include "compiler/ir/opaque_matrix.h"

emitted emit_spirv_matrix_probe(struct arena *arena, const compiler_target *target) {
    spirv_writer writer = {.scratch = arena, .target = target, .info = ARENA_NEW(arena, spirv_code_info, 1)};
    *writer.info = (spirv_code_info){.groups_per_block = 1, .needs_subgroup_size = true, .needs_full_subgroups = true};
    spirv_module *module = &writer.module;
    spirv_begin_module(module, arena, NULL);
    spirv_begin_inputs(&writer);
    spirv_begin_function(module, module->entry);
    spirv_forget_inputs(&writer);
    spirv_place place = {SPIRV_AT_ADDRESS,
                         .address = spirv_pushed_address(&writer, sizeof(ir_arguments) / sizeof(uint32_t)),
                         .align = sizeof(uint32_t)};
    spirv_id lane = spirv_invocation_id(&writer, IR_SUBGROUP_LANE, 0);
    spirv_if first = spirv_begin_if(module, spirv_binary(module, OpIEqual, PLAIT_BOOL, lane, spirv_u32(module, 0)));
    for (uint32_t i = 0; i < target->spirv.cooperative_matrix_count; i++) {
        for (ir_matrix_role role = IR_MATRIX_LEFT; role <= IR_MATRIX_RESULT;
             role++, place.constant += sizeof(uint32_t)) {
            ir_matrix matrix = ir_matrix_operand(ir_matrix_product_listed(&target->subgroup_matrices[i]), role);
            spirv_id length =
                spirv_unary(module, OpCooperativeMatrixLengthKHR, PLAIT_U32, spirv_matrix_type(module, matrix));
            spirv_store(&writer, &place, sizeof(uint32_t), 1, &length);
        }
    }
    spirv_end_if(module, &first);
    spirv_do(module, OpReturn, NULL, 0);
    spirv_end_function(module);
    spirv_end_inputs(&writer);
    spirv_put(module, SPIRV_MODES, OpExecutionMode,
              WORDS(module->entry, ExecutionModeLocalSize, target->spirv.subgroup_size, 1, 1));
    text out = {.arena = arena};
    spirv_end_module(module, &out);
    writer.info->module_size = (uint32_t)out.size;
    return (emitted){out.bytes, out.size, .info = writer.info};
}
