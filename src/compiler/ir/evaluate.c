// Computes the pure ops on the host.
#include "compiler/ir/evaluate.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/half.h"

int64_t ir_bits_to_signed(plait_scalar type, uint64_t bits) {
    uint64_t sign = UINT64_C(1) << (ir_scalar_width(type) - 1);
    return (int64_t)((bits ^ sign) - sign);
}

double ir_bits_to_float(plait_scalar type, uint64_t bits) {
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    return type == PLAIT_F64 ? wide.value : single.value;
}

uint64_t ir_float_to_bits(plait_scalar type, double value) {
    uint64_t wide;
    uint32_t single;
    float rounded = (float)value;
    memcpy(&wide, &value, sizeof wide);
    memcpy(&single, &rounded, sizeof single);
    return type == PLAIT_F64 ? wide : single;
}

enum { HALF_SIGN = 0x8000, HALF_EXPONENT = 0x7C00, HALF_FRACTION = 0x3FF, EXTRA_F32_DIGITS = 13 };

uint64_t ir_half_to_f32_bits(uint64_t half) {
    double number = unpack_half(half);
    if (!isnan(number)) return ir_float_to_bits(PLAIT_F32, number);
    return (half & HALF_SIGN) << 16 | ir_float_to_bits(PLAIT_F32, INFINITY) |
           (half & HALF_FRACTION) << EXTRA_F32_DIGITS;
}

uint64_t ir_f32_to_half_bits(uint64_t bits) {
    double number = ir_bits_to_float(PLAIT_F32, bits);
    uint64_t payload = bits >> EXTRA_F32_DIGITS & HALF_FRACTION;
    return isnan(number) && payload ? (bits >> 16 & HALF_SIGN) | HALF_EXPONENT | payload : pack_half(number);
}

uint64_t ir_conversion_ceiling(plait_scalar from, plait_scalar to) {
    uint64_t largest = ir_scalar_mask(to) >> ir_scalar_is(to, IR_CLASS_SIGNED);
    return largest & ~(largest >> (from == PLAIT_F64 ? DBL_MANT_DIG : FLT_MANT_DIG));
}

static uint64_t float_to_integer(double x, plait_scalar from, plait_scalar to) {
    uint64_t ceiling = ir_conversion_ceiling(from, to);
    if (isnan(x)) return 0;
    if (x >= (double)ceiling) return ceiling;
    if (!ir_scalar_is(to, IR_CLASS_SIGNED)) return x <= 0 ? 0 : (uint64_t)x;
    return (uint64_t)(int64_t)fmax(x, -ldexp(1, (int)ir_scalar_width(to) - 1));
}

static uint64_t convert(uint64_t bits, plait_scalar from, plait_scalar to) {
    if (ir_scalar_is(from, IR_CLASS_FLOAT)) {
        double x = ir_bits_to_float(from, bits);
        if (to == PLAIT_BOOL) return x != 0;
        return ir_scalar_is(to, IR_CLASS_FLOAT) ? ir_float_to_bits(to, x) : float_to_integer(x, from, to);
    }
    bool is_signed = ir_scalar_is(from, IR_CLASS_SIGNED);
    int64_t number = ir_bits_to_signed(from, bits);
    if (to == PLAIT_BOOL) return bits != 0;
    // Straight to the target: by way of a double, a 64-bit integer would be rounded twice.
    if (to == PLAIT_F32) return ir_float_to_bits(to, is_signed ? (float)number : (float)bits);
    if (to == PLAIT_F64) return ir_float_to_bits(to, is_signed ? (double)number : (double)bits);
    return is_signed ? (uint64_t)number : bits;
}

static uint64_t reverse_bits(uint64_t bits, uint32_t width) {
    uint64_t reversed = 0;
    for (uint32_t i = 0; i < width; i++) reversed = reversed << 1 | (bits >> i & 1);
    return reversed;
}

// Bools too. The caller cuts the result to its width.
static uint64_t evaluate_integer(ir_op op, plait_scalar type, uint64_t a, uint64_t b) {
    uint32_t width = ir_scalar_width(type);
    bool is_signed = ir_scalar_is(type, IR_CLASS_SIGNED);
    int64_t x = ir_bits_to_signed(type, a), y = ir_bits_to_signed(type, b);
    bool less = is_signed ? x < y : a < b;
    switch (op) {
    case IR_ADD: return a + b;
    case IR_SUB: return a - b;
    case IR_MUL: return a * b;
    case IR_DIV: return b == 0 ? a : !is_signed ? a / b : y == -1 ? 0 - a : (uint64_t)(x / y);
    case IR_REM: return b == 0 ? 0 : !is_signed ? a % b : y == -1 ? 0 : (uint64_t)(x % y);
    case IR_MIN: return less ? a : b;
    case IR_MAX: return less ? b : a;
    case IR_NEG: return 0 - a;
    case IR_ABS: return is_signed && x < 0 ? 0 - a : a;
    case IR_AND: return a & b;
    case IR_OR: return a | b;
    case IR_XOR: return a ^ b;
    case IR_NOT: return ~a;
    case IR_SHL: return a << b % width;
    case IR_SHR: return is_signed ? (uint64_t)(x >> b % width) : a >> b % width;
    case IR_COUNT_ONES: return (uint64_t)__builtin_popcountll(a);
    case IR_LEADING_ZEROS: return a ? (uint64_t)__builtin_clzll(a) - (64 - width) : width;
    case IR_TRAILING_ZEROS: return a ? (uint64_t)__builtin_ctzll(a) : width;
    case IR_REVERSE_BITS: return reverse_bits(a, width);
    case IR_EQ: return a == b;
    case IR_NE: return a != b;
    case IR_LT: return less;
    default: return less || a == b;
    }
}

static double rounded(plait_scalar type, double x) {
    return ir_bits_to_float(type, ir_float_to_bits(type, x));
}

// A NaN loses to a number, and -0 is below +0.
static double smaller(double x, double y) {
    return isnan(y) || x < y || (x == y && signbit(x)) ? x : y;
}

// In double precision; the caller rounds. For f32 that gives the correctly rounded sum, product, quotient and root,
// since a double has more than twice the digits.
static double evaluate_float(ir_op op, plait_scalar type, double x, double y, double z) {
    static double (*const functions[IR_OP_COUNT])(double) = {
        [IR_FLOOR] = floor, [IR_CEIL] = ceil, [IR_TRUNC] = trunc, [IR_ROUND] = nearbyint, [IR_SQRT] = sqrt,
        [IR_EXP] = exp,     [IR_EXP2] = exp2, [IR_LOG] = log,     [IR_LOG2] = log2,       [IR_SIN] = sin,
        [IR_COS] = cos,     [IR_TAN] = tan,   [IR_ASIN] = asin,   [IR_ACOS] = acos,       [IR_ATAN] = atan,
        [IR_SINH] = sinh,   [IR_COSH] = cosh, [IR_TANH] = tanh,   [IR_ASINH] = asinh,     [IR_ACOSH] = acosh,
        [IR_ATANH] = atanh,
    };
    switch (op) {
    case IR_ADD: return x + y;
    case IR_SUB: return x - y;
    case IR_MUL: return x * y;
    case IR_DIV: return x / y;
    case IR_REM: return x - rounded(type, y * trunc(rounded(type, x / y))); // WGSL's definition, not fmod()
    case IR_MIN: return smaller(x, y);
    case IR_MAX: return -smaller(-x, -y);
    case IR_FMA: return type == PLAIT_F64 ? fma(x, y, z) : fmaf((float)x, (float)y, (float)z);
    case IR_RSQRT: return 1 / sqrt(x);
    case IR_POW: return pow(x, y);
    case IR_ATAN2: return atan2(x, y);
    default: return functions[op](x);
    }
}

bool ir_split_reciprocal(double divisor, float *out_high, float *out_low) {
    if (!(fabs(divisor) >= 0x1p-60 && fabs(divisor) <= 0x1p60)) return false;
    double whole = 1 / divisor;
    float nearest = (float)whole;
    *out_high = fabsf(nearest) > fabs(whole) ? nextafterf(nearest, 0) : nearest;
    *out_low = (float)(whole - *out_high);
    return *out_low != 0;
}

uint64_t ir_identity(ir_op op, plait_scalar type) {
    uint64_t ones = ir_scalar_mask(type), largest = ones >> ir_scalar_is(type, IR_CLASS_SIGNED);
    if (ir_scalar_is(type, IR_CLASS_FLOAT))
        return ir_float_to_bits(type, op == IR_MIN ? INFINITY : op == IR_MAX ? -INFINITY : (double)(op == IR_MUL));
    return op == IR_AND ? ones : op == IR_MIN ? largest : op == IR_MAX ? ones - largest : op == IR_MUL;
}

uint64_t ir_evaluate(ir_op op, plait_scalar type, plait_scalar result_type, const uint64_t *operands) {
    uint32_t count = ir_ops[op].operands;
    uint64_t a = operands[0], b = count > 1 ? operands[1] : 0, c = count > 2 ? operands[2] : 0;
    if (op == IR_SELECT) return a ? b : c;
    if (op == IR_BITCAST) return a;
    if (op == IR_CONVERT) return convert(a, type, result_type) & ir_scalar_mask(result_type);
    if (op == IR_UNPACK_HALF) return ir_float_to_bits(PLAIT_F32, unpack_half(a));
    if (!ir_scalar_is(type, IR_CLASS_FLOAT)) return evaluate_integer(op, type, a, b) & ir_scalar_mask(result_type);

    double x = ir_bits_to_float(type, a), y = ir_bits_to_float(type, b), z = ir_bits_to_float(type, c);
    uint64_t sign = UINT64_C(1) << (ir_scalar_width(type) - 1);
    switch (op) {
    case IR_EQ: return x == y;
    case IR_NE: return x != y;
    case IR_LT: return x < y;
    case IR_LE: return x <= y;
    case IR_NEG: return a ^ sign;
    case IR_ABS: return a & ~sign;
    case IR_PACK_HALF: return pack_half(x);
    case IR_LDEXP: return ir_float_to_bits(type, ldexp(x, (int)ir_bits_to_signed(PLAIT_I32, b)));
    default: return ir_float_to_bits(type, evaluate_float(op, type, x, y, z));
    }
}
