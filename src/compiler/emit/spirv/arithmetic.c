// The pure ops in SPIR-V. Each guards against what Vulkan leaves undefined, such as a zero divisor, and each rounding
// step is marked so that the driver neither fuses nor regroups it. passes/expand_math.c has replaced the ops that need
// more than that.
#include <math.h>

#include "compiler/emit/spirv/writer.h"
#include "compiler/ir/evaluate.h"

enum { FOR_BOOL, FOR_UNSIGNED, FOR_SIGNED, FOR_FLOAT, CLASS_COUNT };

// Marks a number of GLSL.std.450 among SPIR-V's own.
#define GLSL(function) (0x8000 | (function))

static const uint16_t instructions[IR_OP_COUNT][CLASS_COUNT] = {
    [IR_ADD] = {0, OpIAdd, OpIAdd, OpFAdd},
    [IR_SUB] = {0, OpISub, OpISub, OpFSub},
    [IR_MUL] = {0, OpIMul, OpIMul, OpFMul},
    [IR_DIV] = {0, OpUDiv, OpSDiv, OpFDiv},
    [IR_MIN] = {0, GLSL(GLSLstd450UMin), GLSL(GLSLstd450SMin), GLSL(GLSLstd450NMin)},
    [IR_MAX] = {0, GLSL(GLSLstd450UMax), GLSL(GLSLstd450SMax), GLSL(GLSLstd450NMax)},
    [IR_NEG] = {0, OpSNegate, OpSNegate, OpFNegate},
    [IR_ABS] = {0, OpCopyObject, GLSL(GLSLstd450SAbs), GLSL(GLSLstd450FAbs)},
    [IR_AND] = {OpLogicalAnd, OpBitwiseAnd, OpBitwiseAnd},
    [IR_OR] = {OpLogicalOr, OpBitwiseOr, OpBitwiseOr},
    [IR_XOR] = {OpLogicalNotEqual, OpBitwiseXor, OpBitwiseXor},
    [IR_NOT] = {OpLogicalNot, OpNot, OpNot},
    [IR_SHL] = {0, OpShiftLeftLogical, OpShiftLeftLogical},
    [IR_SHR] = {0, OpShiftRightLogical, OpShiftRightArithmetic},
    [IR_COUNT_ONES] = {0, OpBitCount, OpBitCount},
    [IR_REVERSE_BITS] = {0, OpBitReverse, OpBitReverse},
    [IR_EQ] = {OpLogicalEqual, OpIEqual, OpIEqual, OpFOrdEqual},
    [IR_NE] = {OpLogicalNotEqual, OpINotEqual, OpINotEqual, OpFUnordNotEqual},
    [IR_LT] = {0, OpULessThan, OpSLessThan, OpFOrdLessThan},
    [IR_LE] = {0, OpULessThanEqual, OpSLessThanEqual, OpFOrdLessThanEqual},
    [IR_FLOOR][FOR_FLOAT] = GLSL(GLSLstd450Floor),
    [IR_CEIL][FOR_FLOAT] = GLSL(GLSLstd450Ceil),
    [IR_TRUNC][FOR_FLOAT] = GLSL(GLSLstd450Trunc),
    [IR_ROUND][FOR_FLOAT] = GLSL(GLSLstd450RoundEven),
    [IR_SQRT][FOR_FLOAT] = GLSL(GLSLstd450Sqrt),
    [IR_RSQRT][FOR_FLOAT] = GLSL(GLSLstd450InverseSqrt),
    [IR_EXP][FOR_FLOAT] = GLSL(GLSLstd450Exp),
    [IR_EXP2][FOR_FLOAT] = GLSL(GLSLstd450Exp2),
    [IR_LOG][FOR_FLOAT] = GLSL(GLSLstd450Log),
    [IR_LOG2][FOR_FLOAT] = GLSL(GLSLstd450Log2),
    [IR_POW][FOR_FLOAT] = GLSL(GLSLstd450Pow),
    [IR_SIN][FOR_FLOAT] = GLSL(GLSLstd450Sin),
    [IR_COS][FOR_FLOAT] = GLSL(GLSLstd450Cos),
    [IR_TAN][FOR_FLOAT] = GLSL(GLSLstd450Tan),
    [IR_ASIN][FOR_FLOAT] = GLSL(GLSLstd450Asin),
    [IR_ACOS][FOR_FLOAT] = GLSL(GLSLstd450Acos),
    [IR_ATAN][FOR_FLOAT] = GLSL(GLSLstd450Atan),
    [IR_ATAN2][FOR_FLOAT] = GLSL(GLSLstd450Atan2),
    [IR_SINH][FOR_FLOAT] = GLSL(GLSLstd450Sinh),
    [IR_COSH][FOR_FLOAT] = GLSL(GLSLstd450Cosh),
    [IR_TANH][FOR_FLOAT] = GLSL(GLSLstd450Tanh),
    [IR_ASINH][FOR_FLOAT] = GLSL(GLSLstd450Asinh),
    [IR_ACOSH][FOR_FLOAT] = GLSL(GLSLstd450Acosh),
    [IR_ATANH][FOR_FLOAT] = GLSL(GLSLstd450Atanh),
};

// Without SPV_KHR_fma this takes GLSL's Fma, which Vulkan allows to round twice, though no GPU does.
spirv_id spirv_fma(spirv_writer *writer, plait_scalar type, spirv_id x, spirv_id y, spirv_id z) {
    spirv_module *module = &writer->module;
    if (!spirv_has(writer, type == PLAIT_F32 ? SPIRV_FMA_F32 : SPIRV_FMA_F64))
        return spirv_exact(module, spirv_glsl(module, GLSLstd450Fma, spirv_scalar(module, type), WORDS(x, y, z)));
    spirv_require(module, CapabilityFMAKHR, "SPV_KHR_fma");
    return spirv_exact(module, spirv_value(module, OpFmaKHR, spirv_scalar(module, type), WORDS(x, y, z)));
}

// Integers

// Where the quotient would be undefined, it divides by 1. Vulkan leaves the remainder of a negative number undefined.
static spirv_id divide_integers(spirv_writer *writer, const ir_inst *pure, spirv_id x, spirv_id y) {
    spirv_module *module = &writer->module;
    plait_scalar type = pure->results->type;
    const ir_value *divisor = pure->operands[1];
    bool is_signed = ir_scalar_is(type, IR_CLASS_SIGNED);
    uint64_t ones = ir_scalar_mask(type);
    if (!ir_is_constant(divisor) || !divisor->bits || divisor->bits == ones) {
        spirv_id is_bad = spirv_binary(module, OpIEqual, PLAIT_BOOL, y, spirv_constant(module, type, 0));
        if (is_signed) {
            spirv_id is_lowest =
                spirv_binary(module, OpIEqual, PLAIT_BOOL, x, spirv_constant(module, type, ones / 2 + 1));
            spirv_id negates = spirv_binary(module, OpIEqual, PLAIT_BOOL, y, spirv_constant(module, type, ones));
            is_bad = spirv_binary(module, OpLogicalOr, PLAIT_BOOL, is_bad,
                                  spirv_binary(module, OpLogicalAnd, PLAIT_BOOL, is_lowest, negates));
        }
        y = spirv_select(module, type, is_bad, spirv_constant(module, type, 1), y);
    }
    if (!is_signed) return spirv_binary(module, pure->op == IR_DIV ? OpUDiv : OpUMod, type, x, y);
    spirv_id quotient = spirv_binary(module, OpSDiv, type, x, y);
    if (pure->op == IR_DIV) return quotient;
    return spirv_binary(module, OpISub, type, x, spirv_binary(module, OpIMul, type, quotient, y));
}

// GLSL's FindUMsb and FindILsb give -1 for a zero.
static spirv_id count_zeros(spirv_module *module, ir_op op, spirv_id x) {
    spirv_id type = spirv_scalar(module, PLAIT_U32);
    if (op == IR_LEADING_ZEROS)
        return spirv_binary(module, OpISub, PLAIT_U32, spirv_u32(module, 31),
                            spirv_glsl(module, GLSLstd450FindUMsb, type, WORDS(x)));
    return spirv_glsl(module, GLSLstd450UMin, type,
                      WORDS(spirv_glsl(module, GLSLstd450FindILsb, type, WORDS(x)), spirv_u32(module, 32)));
}

// Conversions

static spirv_id float_to_integer(spirv_module *module, plait_scalar from, plait_scalar to, spirv_id x) {
    bool is_signed = ir_scalar_is(to, IR_CLASS_SIGNED);
    double lowest = is_signed ? -ldexp(1, (int)ir_scalar_width(to) - 1) : 0;
    double highest = (double)ir_conversion_ceiling(from, to);
    spirv_id type = spirv_scalar(module, from), number = x;
    if (is_signed)
        number =
            spirv_select(module, from, spirv_unary(module, OpIsNan, PLAIT_BOOL, x), spirv_constant(module, from, 0), x);
    number = spirv_glsl(module, GLSLstd450NMax, type,
                        WORDS(number, spirv_constant(module, from, ir_float_to_bits(from, lowest))));
    number = spirv_glsl(module, GLSLstd450NMin, type,
                        WORDS(number, spirv_constant(module, from, ir_float_to_bits(from, highest))));
    return spirv_unary(module, is_signed ? OpConvertFToS : OpConvertFToU, to, number);
}

static spirv_id convert(spirv_module *module, plait_scalar from, plait_scalar to, spirv_id x) {
    bool from_float = ir_scalar_is(from, IR_CLASS_FLOAT), to_float = ir_scalar_is(to, IR_CLASS_FLOAT);
    bool is_signed = ir_scalar_is(from, IR_CLASS_SIGNED);
    if (spirv_scalar(module, from) == spirv_scalar(module, to)) return x;
    if (to == PLAIT_BOOL)
        return spirv_binary(module, from_float ? OpFUnordNotEqual : OpINotEqual, to, x,
                            spirv_constant(module, from, 0));
    if (from == PLAIT_BOOL)
        return spirv_select(module, to, x, spirv_constant(module, to, to_float ? ir_float_to_bits(to, 1) : 1),
                            spirv_constant(module, to, 0));
    if (from_float && to_float) return spirv_exact(module, spirv_unary(module, OpFConvert, to, x));
    if (from_float) return float_to_integer(module, from, to, x);
    if (to_float) return spirv_unary(module, is_signed ? OpConvertSToF : OpConvertUToF, to, x);
    return spirv_unary(module, is_signed ? OpSConvert : OpUConvert, to, x);
}

// The rest

static spirv_id write_instruction(spirv_writer *writer, const ir_inst *pure, const spirv_id *operands) {
    spirv_module *module = &writer->module;
    plait_scalar type = pure->operands[0]->type;
    uint32_t op = instructions[pure->op][__builtin_ctz(ir_scalars[type].class)];
    INVARIANT(op);
    if (type == PLAIT_F64 && pure->op > IR_RSQRT)
        spirv_refuse(writer, text_of(writer->scratch, "takes %s() of an f64", ir_ops[pure->op].name),
                     "convert the argument to f32");
    spirv_id result_type = spirv_scalar(module, pure->results->type);
    if (op & GLSL(0)) return spirv_glsl(module, op ^ GLSL(0), result_type, operands, pure->operand_count);
    spirv_id result = spirv_value(module, op, result_type, operands, pure->operand_count);
    bool rounds = ir_scalar_is(type, IR_CLASS_FLOAT) && pure->op <= IR_DIV;
    return rounds ? spirv_exact(module, result) : result;
}

spirv_id spirv_write_pure(spirv_writer *writer, const ir_inst *pure) {
    spirv_module *module = &writer->module;
    plait_scalar from = pure->operands[0]->type, to = pure->results->type;
    spirv_id x[3] = {0};
    for (uint32_t i = 0; i < pure->operand_count; i++) x[i] = spirv_id_of(writer, pure->operands[i]);
    switch (pure->op) {
    case IR_SELECT: return spirv_select(module, to, x[0], x[1], x[2]);
    case IR_CONVERT: return convert(module, from, to, x[0]);
    case IR_BITCAST:
        return spirv_scalar(module, from) == spirv_scalar(module, to) ? x[0] : spirv_unary(module, OpBitcast, to, x[0]);
    case IR_PACK_HALF: return spirv_pack_half(writer, x[0]);
    case IR_UNPACK_HALF: return spirv_unpack_half(writer, x[0]);
    case IR_FMA: return spirv_fma(writer, to, x[0], x[1], x[2]);
    case IR_LEADING_ZEROS:
    case IR_TRAILING_ZEROS: return count_zeros(module, pure->op, x[0]);
    case IR_DIV:
    case IR_REM:
        if (ir_scalar_is(to, IR_CLASS_INTEGER)) return divide_integers(writer, pure, x[0], x[1]);
        break;
    case IR_SHL:
    case IR_SHR:
        if (!ir_is_constant(pure->operands[1]) || pure->operands[1]->bits >= ir_scalar_width(to))
            x[1] = spirv_with_u32(module, OpBitwiseAnd, x[1], ir_scalar_width(to) - 1);
        break;
    default: break;
    }
    return write_instruction(writer, pure, x);
}
