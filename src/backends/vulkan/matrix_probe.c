// Asks the driver how it spreads its cooperative matrices over a subgroup.
#include "backends/vulkan/matrices.h"
#include "backends/vulkan/probe.h"
#include "compiler/emit/spirv/spirv.h"

enum { ROLE_COUNT = IR_MATRIX_RESULT + 1 };

typedef struct probe {
    struct arena arena;
    const compiler_target *target;
    executable code;
} probe;

static void emit_probe(void *context) {
    static const ir_variable lengths = {.space = IR_SPACE_STORAGE, .written = true};
    static ir_slot slot = {.variable = &lengths};
    static const ir_signature one_slot = {
        .slots = &slot, .slot_count = 1, .arguments_size = sizeof(ir_arguments) + sizeof(ir_argument)};
    probe *job = context;
    emitted module = emit_spirv_matrix_probe(&job->arena, job->target);
    job->code = (executable){FORMAT_SPIRV, .code_info = module.info, .text = module, .signature = &one_slot};
}

plait_status vulkan_matrices_confirm(vulkan_device *device) {
    spirv_target *spirv = &device->target.spirv;
    uint32_t lengths[IR_PORTABLE_PRODUCT_COUNT * ROLE_COUNT] = {0};
    if (!spirv->cooperative_matrix_count) return PLAIT_OK;
    probe job = {.target = &device->target};
    plait_status status = attempt(emit_probe, &job);
    if (status == PLAIT_OK) status = vulkan_probe(device, &job.code, lengths, COUNT_OF(lengths));
    arena_release(&job.arena);
    for (uint32_t i = 0; i < spirv->cooperative_matrix_count * ROLE_COUNT; i++) {
        ir_matrix_product product = ir_matrix_product_listed(&device->target.subgroup_matrices[i / ROLE_COUNT]);
        ir_matrix matrix = ir_matrix_operand(product, i % ROLE_COUNT);
        if (lengths[i] * spirv->subgroup_size != (uint32_t)matrix.rows * matrix.columns)
            spirv->cooperative_matrix_count = 0;
    }
    return status == PLAIT_ERROR_COMPILER ? PLAIT_OK : status;
}
