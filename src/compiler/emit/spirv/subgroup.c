// What invocations do together in SPIR-V: barriers, and the calls of a subgroup.
#include "compiler/emit/spirv/writer.h"

void spirv_write_barrier(spirv_writer *writer, uint32_t scope, uint32_t memory) {
    spirv_module *module = &writer->module;
    uint32_t semantics = MemorySemanticsAcquireReleaseMask | MemorySemanticsMakeAvailableMask |
                         MemorySemanticsMakeVisibleMask |
                         (memory & IR_BARRIER_WORKGROUP ? MemorySemanticsWorkgroupMemoryMask : 0) |
                         (memory & IR_BARRIER_STORAGE ? MemorySemanticsUniformMemoryMask : 0);
    // Lavapipe takes a subgroup's barrier for a workgroup's, and its lanes run in lockstep anyway.
    if (scope == ScopeSubgroup && writer->target->spirv.is_lavapipe) return;
    if (scope == ScopeSubgroup) spirv_require(module, CapabilityGroupNonUniform, NULL);
    spirv_id among = spirv_u32(module, scope);
    spirv_do(module, OpControlBarrier, WORDS(among, among, spirv_u32(module, semantics)));
}

static spirv_id subgroup_scope(spirv_module *module, uint32_t capability) {
    spirv_require(module, CapabilityGroupNonUniform, NULL);
    spirv_require(module, capability, NULL);
    return spirv_u32(module, ScopeSubgroup);
}

spirv_id spirv_shuffle(spirv_writer *writer, plait_scalar type, spirv_id value, spirv_id lane) {
    spirv_module *module = &writer->module;
    return spirv_value(module, OpGroupNonUniformShuffle, spirv_scalar(module, type),
                       WORDS(subgroup_scope(module, CapabilityGroupNonUniformShuffle), value, lane));
}

static spirv_id combine(spirv_module *module, const ir_inst *call, spirv_id value) {
    // Of unsigned integers, of signed ones, and of floats.
    static const uint16_t ops[IR_OP_COUNT][3] = {
        [IR_ADD] = {OpGroupNonUniformIAdd, OpGroupNonUniformIAdd, OpGroupNonUniformFAdd},
        [IR_MUL] = {OpGroupNonUniformIMul, OpGroupNonUniformIMul, OpGroupNonUniformFMul},
        [IR_MIN] = {OpGroupNonUniformUMin, OpGroupNonUniformSMin, OpGroupNonUniformFMin},
        [IR_MAX] = {OpGroupNonUniformUMax, OpGroupNonUniformSMax, OpGroupNonUniformFMax},
        [IR_AND] = {OpGroupNonUniformBitwiseAnd, OpGroupNonUniformBitwiseAnd},
        [IR_OR] = {OpGroupNonUniformBitwiseOr, OpGroupNonUniformBitwiseOr},
        [IR_XOR] = {OpGroupNonUniformBitwiseXor, OpGroupNonUniformBitwiseXor},
    };
    plait_scalar type = call->results->type;
    uint32_t op = ops[call->immediate][ir_scalar_is(type, IR_CLASS_FLOAT) ? 2 : ir_scalar_is(type, IR_CLASS_SIGNED)];
    uint32_t kind = call->op == IR_SUBGROUP_REDUCE      ? GroupOperationReduce
                    : call->op == IR_SUBGROUP_INCLUSIVE ? GroupOperationInclusiveScan
                                                        : GroupOperationExclusiveScan;
    return spirv_value(module, op, spirv_scalar(module, type),
                       WORDS(subgroup_scope(module, CapabilityGroupNonUniformArithmetic), kind, value));
}

void spirv_write_subgroup_call(spirv_writer *writer, const ir_inst *call) {
    spirv_module *module = &writer->module;
    spirv_id value = spirv_id_of(writer, call->operands[0]), type = spirv_scalar(module, call->results->type);
    if (ir_op_combines(call->op)) return spirv_define(writer, call->results, combine(module, call, value));
    if (call->op == IR_SUBGROUP_SHUFFLE) {
        spirv_id last = spirv_with_u32(module, OpISub, spirv_invocation_id(writer, IR_SUBGROUP_SIZE, 0), 1);
        spirv_id lane = spirv_binary(module, OpBitwiseAnd, PLAIT_U32, spirv_id_of(writer, call->operands[1]), last);
        return spirv_define(writer, call->results, spirv_shuffle(writer, call->results->type, value, lane));
    }
    spirv_id scope = subgroup_scope(module, CapabilityGroupNonUniformBallot);
    if (call->op == IR_SUBGROUP_FIRST)
        return spirv_define(writer, call->results,
                            spirv_value(module, OpGroupNonUniformBroadcastFirst, type, WORDS(scope, value)));
    spirv_id votes = spirv_value(module, OpGroupNonUniformBallot, spirv_vector(module, type, 4), WORDS(scope, value));
    for (uint32_t i = 0; i < call->result_count; i++)
        spirv_define(writer, &call->results[i], spirv_value(module, OpCompositeExtract, type, WORDS(votes, i)));
}
