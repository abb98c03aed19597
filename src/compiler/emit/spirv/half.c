// Conversions between f32 and f16. Vulkan may round them toward zero and flush subnormal halves, unless the device can
// be told otherwise. Where it cannot, they are made of integer ops.
#include "compiler/emit/spirv/writer.h"

enum {
    EXTRA_DIGITS = 13,           // that an f32 has over an f16
    BIAS_DIFFERENCE = 112 << 23, // between their exponents, in an f32's bits
    LEAST_NORMAL = 113 << 23,    // 2^-14
    HALF_INFINITY = 0x7C00,
    HALF_NAN = 0x7E00,
    SINGLE_INFINITY = 0x7F800000,
    ONE_HALF = 0x3F000000, // 0.5, whose last place is that of a subnormal f16
};

static spirv_id exact_half(spirv_module *module) {
    static const uint32_t needs[][2] = {{CapabilityRoundingModeRTE, ExecutionModeRoundingModeRTE},
                                        {CapabilityDenormPreserve, ExecutionModeDenormPreserve},
                                        {CapabilitySignedZeroInfNanPreserve, ExecutionModeSignedZeroInfNanPreserve}};
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        spirv_require(module, needs[i][0], NULL);
        spirv_set_mode(module, needs[i][1], 16, NULL);
    }
    return spirv_half(module);
}

static bool converts_exactly(const spirv_writer *writer) {
    return spirv_has(writer, SPIRV_F16 | SPIRV_F16_EXACT | SPIRV_16_BIT);
}

static spirv_id if_below(spirv_module *module, spirv_id x, uint32_t bound, spirv_id below, spirv_id otherwise) {
    spirv_id is_below = spirv_binary(module, OpULessThan, PLAIT_BOOL, x, spirv_u32(module, bound));
    return spirv_select(module, PLAIT_U32, is_below, below, otherwise);
}

// Adds to the float that has these bits, or subtracts, and gives the result's.
static spirv_id with_one_half(spirv_writer *writer, uint32_t op, spirv_id bits) {
    spirv_module *module = &writer->module;
    spirv_id result = spirv_binary(module, op, PLAIT_F32, spirv_from_bits(writer, PLAIT_F32, bits),
                                   spirv_constant(module, PLAIT_F32, ONE_HALF));
    return spirv_bits_of(writer, PLAIT_F32, spirv_exact(module, result));
}

spirv_id spirv_pack_half(spirv_writer *writer, spirv_id value) {
    spirv_module *module = &writer->module;
    if (converts_exactly(writer)) {
        spirv_id half = spirv_exact(module, spirv_value(module, OpFConvert, exact_half(module), WORDS(value)));
        spirv_id bits = spirv_value(module, OpBitcast, spirv_unsigned(module, 2), WORDS(half));
        // With a hidden zero, or NVIDIA's driver would undo the rounding where the half is unpacked again.
        return spirv_binary(module, OpBitwiseOr, PLAIT_U32, spirv_unary(module, OpUConvert, PLAIT_U32, bits),
                            spirv_hidden_zero(writer));
    }
    spirv_id bits = spirv_bits_of(writer, PLAIT_F32, value),
             size = spirv_with_u32(module, OpBitwiseAnd, bits, INT32_MAX);
    spirv_id odd =
        spirv_with_u32(module, OpBitwiseAnd, spirv_with_u32(module, OpShiftRightLogical, size, EXTRA_DIGITS), 1);
    spirv_id carried =
        spirv_with_u32(module, OpISub, spirv_add(module, size, odd), BIAS_DIFFERENCE - (1 << (EXTRA_DIGITS - 1)) + 1);
    spirv_id half = spirv_with_u32(module, OpShiftRightLogical, carried, EXTRA_DIGITS);
    half = if_below(module, half, HALF_INFINITY, half, spirv_u32(module, HALF_INFINITY));
    half = if_below(module, size, LEAST_NORMAL,
                    spirv_with_u32(module, OpISub, with_one_half(writer, OpFAdd, size), ONE_HALF), half);
    half = if_below(module, size, SINGLE_INFINITY + 1, half, spirv_u32(module, HALF_NAN));
    spirv_id sign = spirv_with_u32(module, OpBitwiseAnd, spirv_with_u32(module, OpShiftRightLogical, bits, 16), 0x8000);
    return spirv_binary(module, OpBitwiseOr, PLAIT_U32, sign, half);
}

spirv_id spirv_unpack_half(spirv_writer *writer, spirv_id bits) {
    spirv_module *module = &writer->module;
    if (converts_exactly(writer)) {
        spirv_id low = spirv_value(module, OpUConvert, spirv_unsigned(module, 2), WORDS(bits));
        spirv_id half = spirv_value(module, OpBitcast, exact_half(module), WORDS(low));
        return spirv_exact(module, spirv_unary(module, OpFConvert, PLAIT_F32, half));
    }
    spirv_id size = spirv_with_u32(module, OpBitwiseAnd, bits, INT16_MAX);
    spirv_id shifted = spirv_with_u32(module, OpShiftLeftLogical, size, EXTRA_DIGITS);
    spirv_id single = if_below(module, size, HALF_INFINITY, spirv_with_u32(module, OpIAdd, shifted, BIAS_DIFFERENCE),
                               spirv_with_u32(module, OpBitwiseOr, shifted, SINGLE_INFINITY));
    spirv_id subnormal = with_one_half(writer, OpFSub, spirv_with_u32(module, OpIAdd, size, ONE_HALF));
    single = if_below(module, size, (LEAST_NORMAL - BIAS_DIFFERENCE) >> EXTRA_DIGITS, subnormal, single);
    spirv_id sign = spirv_with_u32(module, OpShiftLeftLogical, spirv_with_u32(module, OpBitwiseAnd, bits, 0x8000), 16);
    return spirv_from_bits(writer, PLAIT_F32, spirv_binary(module, OpBitwiseOr, PLAIT_U32, sign, single));
}
