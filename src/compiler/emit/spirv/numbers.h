// The numbers of SPIR-V and of its GLSL.std.450 instructions that the emitter uses, under the specification's names.
// tests/vulkan/test_spirv.c holds them against Khronos's headers.
#ifndef PLAIT_COMPILER_EMIT_SPIRV_NUMBERS_H
#define PLAIT_COMPILER_EMIT_SPIRV_NUMBERS_H

// clang-format off
#define SPIRV_NUMBERS(X) \
    X(SourceLanguageUnknown, 0) X(ExecutionModelGLCompute, 5) X(AddressingModelPhysicalStorageBuffer64, 5348) \
    X(MemoryModelVulkan, 3) X(ExecutionModeLocalSize, 17) X(ExecutionModeDenormPreserve, 4459) \
    X(ExecutionModeSignedZeroInfNanPreserve, 4461) X(ExecutionModeRoundingModeRTE, 4462) \
    X(ExecutionModeMaximallyReconvergesKHR, 6023) X(StorageClassInput, 1) X(StorageClassWorkgroup, 4) \
    X(StorageClassPrivate, 6) X(StorageClassFunction, 7) X(StorageClassPushConstant, 9) \
    X(StorageClassPhysicalStorageBuffer, 5349) X(DecorationBlock, 2) X(DecorationArrayStride, 6) \
    X(DecorationBuiltIn, 11) X(DecorationRestrict, 19) X(DecorationNonWritable, 24) X(DecorationOffset, 35) \
    X(DecorationNoContraction, 42) X(DecorationAliasedPointer, 5356) X(BuiltInWorkgroupId, 26) \
    X(BuiltInLocalInvocationId, 27) X(BuiltInLocalInvocationIndex, 29) X(BuiltInSubgroupSize, 36) \
    X(BuiltInNumSubgroups, 38) X(BuiltInSubgroupId, 40) X(BuiltInSubgroupLocalInvocationId, 41) \
    X(SelectionControlDontFlattenMask, 2) X(LoopControlDontUnrollMask, 2) X(MemorySemanticsAcquireReleaseMask, 8) \
    X(MemorySemanticsUniformMemoryMask, 64) X(MemorySemanticsWorkgroupMemoryMask, 256) \
    X(MemorySemanticsMakeAvailableMask, 8192) X(MemorySemanticsMakeVisibleMask, 16384) X(MemoryAccessAlignedMask, 2) \
    X(MemoryAccessNonPrivatePointerMask, 32) X(ScopeWorkgroup, 2) X(ScopeSubgroup, 3) X(ScopeQueueFamily, 5) \
    X(GroupOperationReduce, 0) X(GroupOperationInclusiveScan, 1) X(GroupOperationExclusiveScan, 2) \
    X(CapabilityShader, 1) X(CapabilityFloat16, 9) X(CapabilityFloat64, 10) X(CapabilityInt64, 11) \
    X(CapabilityInt64Atomics, 12) X(CapabilityInt16, 22) X(CapabilityInt8, 39) X(CapabilityGroupNonUniform, 61) \
    X(CapabilityGroupNonUniformArithmetic, 63) X(CapabilityGroupNonUniformBallot, 64) \
    X(CapabilityGroupNonUniformShuffle, 65) X(CapabilityStorageBuffer16BitAccess, 4433) \
    X(CapabilityStorageBuffer8BitAccess, 4448) X(CapabilityDenormPreserve, 4464) \
    X(CapabilitySignedZeroInfNanPreserve, 4466) X(CapabilityRoundingModeRTE, 4467) \
    X(CapabilityBFloat16TypeKHR, 5116) X(CapabilityBFloat16CooperativeMatrixKHR, 5118) \
    X(CapabilityVulkanMemoryModel, 5345) X(CapabilityPhysicalStorageBufferAddresses, 5347) \
    X(CapabilityCooperativeMatrixKHR, 6022) X(CapabilityFMAKHR, 6030) X(CapabilityAtomicFloat32AddEXT, 6033) \
    X(CapabilityAtomicFloat64AddEXT, 6034) X(CooperativeMatrixOperandsMatrixASignedComponentsKHRMask, 1) \
    X(CooperativeMatrixOperandsMatrixBSignedComponentsKHRMask, 2) \
    X(CooperativeMatrixOperandsMatrixCSignedComponentsKHRMask, 4) \
    X(CooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask, 8) X(CooperativeMatrixLayoutRowMajorKHR, 0) \
    X(CooperativeMatrixLayoutColumnMajorKHR, 1) X(CooperativeMatrixUseMatrixAKHR, 0) \
    X(CooperativeMatrixUseMatrixBKHR, 1) X(CooperativeMatrixUseMatrixAccumulatorKHR, 2) X(FPEncodingBFloat16KHR, 0) \
    X(OpSource, 3) X(OpString, 7) X(OpLine, 8) X(OpExtension, 10) X(OpExtInstImport, 11) X(OpExtInst, 12) \
    X(OpMemoryModel, 14) X(OpEntryPoint, 15) X(OpExecutionMode, 16) X(OpCapability, 17) X(OpTypeVoid, 19) \
    X(OpTypeBool, 20) X(OpTypeInt, 21) X(OpTypeFloat, 22) X(OpTypeVector, 23) X(OpTypeArray, 28) \
    X(OpTypeRuntimeArray, 29) X(OpTypeStruct, 30) X(OpTypePointer, 32) X(OpTypeFunction, 33) X(OpConstantTrue, 41) \
    X(OpConstantFalse, 42) X(OpConstant, 43) X(OpConstantNull, 46) X(OpFunction, 54) X(OpFunctionEnd, 56) \
    X(OpFunctionCall, 57) X(OpVariable, 59) X(OpLoad, 61) X(OpStore, 62) X(OpAccessChain, 65) X(OpDecorate, 71) \
    X(OpMemberDecorate, 72) X(OpCompositeConstruct, 80) X(OpCompositeExtract, 81) X(OpCompositeInsert, 82) \
    X(OpCopyObject, 83) X(OpConvertFToU, 109) X(OpConvertFToS, 110) X(OpConvertSToF, 111) X(OpConvertUToF, 112) \
    X(OpUConvert, 113) X(OpSConvert, 114) X(OpFConvert, 115) X(OpConvertUToPtr, 120) X(OpBitcast, 124) \
    X(OpSNegate, 126) X(OpFNegate, 127) X(OpIAdd, 128) X(OpFAdd, 129) X(OpISub, 130) X(OpFSub, 131) X(OpIMul, 132) \
    X(OpFMul, 133) X(OpUDiv, 134) X(OpSDiv, 135) X(OpFDiv, 136) X(OpUMod, 137) X(OpIsNan, 156) \
    X(OpLogicalEqual, 164) X(OpLogicalNotEqual, 165) X(OpLogicalOr, 166) X(OpLogicalAnd, 167) X(OpLogicalNot, 168) \
    X(OpSelect, 169) X(OpIEqual, 170) X(OpINotEqual, 171) X(OpULessThan, 176) X(OpSLessThan, 177) \
    X(OpULessThanEqual, 178) X(OpSLessThanEqual, 179) X(OpFOrdEqual, 180) X(OpFUnordNotEqual, 183) \
    X(OpFOrdLessThan, 184) X(OpFOrdLessThanEqual, 188) X(OpShiftRightLogical, 194) X(OpShiftRightArithmetic, 195) \
    X(OpShiftLeftLogical, 196) X(OpBitwiseOr, 197) X(OpBitwiseXor, 198) X(OpBitwiseAnd, 199) X(OpNot, 200) \
    X(OpBitReverse, 204) X(OpBitCount, 205) X(OpControlBarrier, 224) X(OpAtomicLoad, 227) X(OpAtomicStore, 228) \
    X(OpAtomicExchange, 229) X(OpAtomicCompareExchange, 230) X(OpAtomicIAdd, 234) X(OpAtomicISub, 235) \
    X(OpAtomicSMin, 236) X(OpAtomicUMin, 237) X(OpAtomicSMax, 238) X(OpAtomicUMax, 239) X(OpAtomicAnd, 240) \
    X(OpAtomicOr, 241) X(OpAtomicXor, 242) X(OpPhi, 245) X(OpLoopMerge, 246) X(OpSelectionMerge, 247) \
    X(OpLabel, 248) X(OpBranch, 249) X(OpBranchConditional, 250) X(OpSwitch, 251) X(OpReturn, 253) \
    X(OpGroupNonUniformBroadcastFirst, 338) X(OpGroupNonUniformBallot, 339) X(OpGroupNonUniformShuffle, 345) \
    X(OpGroupNonUniformIAdd, 349) X(OpGroupNonUniformFAdd, 350) X(OpGroupNonUniformIMul, 351) \
    X(OpGroupNonUniformFMul, 352) X(OpGroupNonUniformSMin, 353) X(OpGroupNonUniformUMin, 354) \
    X(OpGroupNonUniformFMin, 355) X(OpGroupNonUniformSMax, 356) X(OpGroupNonUniformUMax, 357) \
    X(OpGroupNonUniformFMax, 358) X(OpGroupNonUniformBitwiseAnd, 359) X(OpGroupNonUniformBitwiseOr, 360) \
    X(OpGroupNonUniformBitwiseXor, 361) X(OpFmaKHR, 4427) X(OpTypeCooperativeMatrixKHR, 4456) \
    X(OpCooperativeMatrixLoadKHR, 4457) X(OpCooperativeMatrixStoreKHR, 4458) X(OpCooperativeMatrixMulAddKHR, 4459) \
    X(OpCooperativeMatrixLengthKHR, 4460) X(OpAtomicFAddEXT, 6035)

#define SPIRV_GLSL_NUMBERS(X) \
    X(GLSLstd450RoundEven, 2) X(GLSLstd450Trunc, 3) X(GLSLstd450FAbs, 4) X(GLSLstd450SAbs, 5) X(GLSLstd450Floor, 8) \
    X(GLSLstd450Ceil, 9) X(GLSLstd450Sin, 13) X(GLSLstd450Cos, 14) X(GLSLstd450Tan, 15) X(GLSLstd450Asin, 16) \
    X(GLSLstd450Acos, 17) X(GLSLstd450Atan, 18) X(GLSLstd450Sinh, 19) X(GLSLstd450Cosh, 20) X(GLSLstd450Tanh, 21) \
    X(GLSLstd450Asinh, 22) X(GLSLstd450Acosh, 23) X(GLSLstd450Atanh, 24) X(GLSLstd450Atan2, 25) X(GLSLstd450Pow, 26) \
    X(GLSLstd450Exp, 27) X(GLSLstd450Log, 28) X(GLSLstd450Exp2, 29) X(GLSLstd450Log2, 30) X(GLSLstd450Sqrt, 31) \
    X(GLSLstd450InverseSqrt, 32) X(GLSLstd450UMin, 38) X(GLSLstd450SMin, 39) X(GLSLstd450UMax, 41) \
    X(GLSLstd450SMax, 42) X(GLSLstd450Fma, 50) X(GLSLstd450FindILsb, 73) X(GLSLstd450FindUMsb, 75) \
    X(GLSLstd450NMin, 79) X(GLSLstd450NMax, 80)
// clang-format on

#ifndef SPIRV_LISTS_ONLY
#define X(name, number) name = (number),
enum { SPIRV_NUMBERS(X) SPIRV_GLSL_NUMBERS(X) };
#undef X
#endif

#endif
