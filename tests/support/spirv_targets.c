// Fills in the targets of the models.
#include "support/spirv_targets.h"

#include "compiler/emit/spirv/spirv.h"
#include "compiler/ir/opaque_matrix.h"

compiler_target *spirv_model_target(struct arena *arena, spirv_model model) {
    compiler_target *target = ARENA_NEW(arena, compiler_target, 1);
    spirv_describe_common_device(target);
    target->subgroup_matrices = ir_portable_products(&target->subgroup_matrix_count);
    target->emulated_matrix_lanes = 0;
    target->spirv.subgroup_size = IR_SUBGROUP_LANES;
    target->limits.max_workgroup_size[0] = 1024;
    target->spirv.features &= ~(uint32_t)(SPIRV_BUFFER_ATOMICS_64 | SPIRV_WORKGROUP_ATOMICS_64);
    if (model == MODEL_LEAST) target->spirv.features = 0;
    if (model != MODEL_NVIDIA) return target;
    target->limits.max_workgroup_bytes = 48 << 10;
    target->spirv = (spirv_target){UINT32_MAX, 256, IR_SUBGROUP_LANES,
                                   .cooperative_matrix_count = (uint32_t)target->subgroup_matrix_count};
    return target;
}
