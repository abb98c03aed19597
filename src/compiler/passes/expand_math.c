// Builds the ops that Vulkan and WebGPU leave open for some arguments, or compute roughly, from those that they pin
// down. So a power of a negative base, the sine of a large angle and 6.0 / 3.0 come out as on the other devices.
#include <math.h>

#include "compiler/ir/evaluate.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/angles.h"
#include "compiler/passes/formulas.h"
#include "compiler/passes/pipeline.h"

typedef struct expander {
    rewriter base;
    ir_math_needs needs;
    ir_angles *angles;
} expander;

static ir_value *clamp(ir_builder *out, ir_value *x, double low, double high) {
    return with(out, IR_MIN, with(out, IR_MAX, x, low), high);
}

// Quotients and roots

// One step of Newton's method: guess + (x - y * guess) * slope. That is a NaN or zero where x, y or the guess is
// infinite or zero, and the guess then stands.
static ir_value *refine(ir_builder *out, ir_value *guess, ir_value *x, ir_value *y, ir_value *slope) {
    ir_value *error = ir_ternary(out, IR_FMA, ir_unary(out, IR_NEG, y), guess, x);
    ir_value *better = ir_ternary(out, IR_FMA, error, slope, guess);
    return choose(out, exceeds(out, ir_unary(out, IR_ABS, better), 0), better, guess);
}

static ir_value *divide(expander *pass, ir_value *x, ir_value *y) {
    ir_builder *out = &pass->base.out;
    if (!pass->needs.refines || x->type != PLAIT_F32) return ir_binary(out, IR_DIV, x, y);
    double divisor = ir_is_constant(y) ? ir_bits_to_float(PLAIT_F32, y->bits) : 0;
    float high, low;
    if (ir_split_reciprocal(divisor, &high, &low))
        return ir_ternary(out, IR_FMA, x, ir_number(out, PLAIT_F32, high), with(out, IR_MUL, x, low));
    bool is_known = fabs(divisor) >= 0x1p-126 && fabs(divisor) <= 0x1p126;
    ir_value *reciprocal =
        is_known ? ir_number(out, PLAIT_F32, 1 / divisor) : ir_binary(out, IR_DIV, ir_number(out, PLAIT_F32, 1), y);
    ir_value *guess = ir_binary(out, IR_MUL, x, reciprocal);
    int exponent;
    return is_known && fabs(frexp(divisor, &exponent)) == 0.5 ? guess : refine(out, guess, x, y, reciprocal);
}

// A step of the same method. Zero and infinity would give a NaN in it, and are their own roots. A subnormal number
// counts as zero.
static ir_value *square_root(ir_builder *out, ir_value *x) {
    ir_value *is_tiny = with(out, IR_LT, ir_unary(out, IR_ABS, x), 0x1p-126);
    ir_value *stays = ir_binary(out, IR_OR, is_tiny, with(out, IR_EQ, x, INFINITY));
    ir_value *inverse = ir_unary(out, IR_RSQRT, x), *guess = ir_binary(out, IR_MUL, x, inverse);
    ir_value *error = ir_ternary(out, IR_FMA, ir_unary(out, IR_NEG, guess), guess, x);
    return choose(out, stays, x, ir_ternary(out, IR_FMA, error, with(out, IR_MUL, inverse, 0.5), guess));
}

// Rounding

static ir_value *truncate(expander *pass, ir_value *x) {
    ir_builder *out = &pass->base.out;
    if (x->type != PLAIT_F64 || !pass->needs.rounds_f64_wrongly) return ir_unary(out, IR_TRUNC, x);
    return choose(out, with(out, IR_LT, x, 0), ir_unary(out, IR_CEIL, x), ir_unary(out, IR_FLOOR, x));
}

static ir_value *round_by_floor(ir_builder *out, ir_value *x) {
    ir_value *size = ir_unary(out, IR_ABS, x), *below = ir_unary(out, IR_FLOOR, size);
    ir_value *rest = ir_binary(out, IR_SUB, size, below), *half = with(out, IR_MUL, below, 0.5);
    ir_value *is_odd = ir_binary(out, IR_LT, ir_unary(out, IR_FLOOR, half), half);
    ir_value *goes_up =
        ir_binary(out, IR_OR, exceeds(out, rest, 0.5), ir_binary(out, IR_AND, with(out, IR_EQ, rest, 0.5), is_odd));
    return with_sign_of(out, x, choose(out, goes_up, with(out, IR_ADD, below, 1), below));
}

// A quotient that falls just short of a whole number would leave all of y as the remainder of a multiple.
static ir_value *remainder_of(expander *pass, ir_value *x, ir_value *y) {
    ir_builder *out = &pass->base.out;
    ir_value *quotient = divide(pass, x, y);
    ir_value *rest = ir_binary(out, IR_SUB, x, ir_binary(out, IR_MUL, y, truncate(pass, quotient)));
    if (x->type != PLAIT_F32 || pass->needs.refines) return rest;
    ir_value *left = ir_ternary(out, IR_FMA, ir_unary(out, IR_ROUND, quotient), y, ir_unary(out, IR_NEG, x));
    return choose(out, with(out, IR_EQ, left, 0), ir_number(out, PLAIT_F32, 0), rest);
}

// Powers

// ldexp(). Three factors, each a normal number, reach any exponent that matters. The smallest comes last, so that a
// subnormal result is rounded once.
static ir_value *scale(ir_builder *out, ir_value *x, ir_value *exponent) {
    bool is_wide = x->type == PLAIT_F64;
    int bias = is_wide ? 1023 : 127;
    ir_value *steps[3];
    for (int i = 0; i < 3; i++)
        exponent = ir_binary(out, IR_SUB, exponent, steps[i] = clamp(out, exponent, 1 - bias, bias));
    for (int i = 3; i--;) {
        ir_value *biased = ir_convert(out, is_wide ? PLAIT_U64 : PLAIT_U32, with(out, IR_ADD, steps[i], bias));
        x = ir_binary(out, IR_MUL, x, ir_bitcast(out, x->type, with(out, IR_SHL, biased, is_wide ? 52 : 23)));
    }
    return x;
}

static ir_value *is_whole(ir_builder *out, ir_value *x) {
    return ir_binary(out, IR_EQ, ir_unary(out, IR_TRUNC, x), x);
}

// A driver's pow() is undefined for a base that is zero or negative.
static ir_value *power(ir_builder *out, ir_value *x, ir_value *y) {
    ir_value *of_zero =
        choose(out, exceeds(out, y, 0), ir_number(out, PLAIT_F32, 0), ir_number(out, PLAIT_F32, INFINITY));
    ir_value *size = choose(out, with(out, IR_EQ, x, 0), of_zero, ir_binary(out, IR_POW, ir_unary(out, IR_ABS, x), y));
    ir_value *of_negative = choose(out, is_whole(out, with(out, IR_MUL, y, 0.5)), size, ir_unary(out, IR_NEG, size));
    of_negative = choose(out, is_whole(out, y), of_negative, ir_number(out, PLAIT_F32, NAN));
    return choose(out, with(out, IR_EQ, y, 0), ir_number(out, PLAIT_F32, 1),
                  choose(out, with(out, IR_LT, x, 0), of_negative, size));
}

// Hyperbolic functions

// Near zero a driver's odd functions are right only to about 1e-7, which may be more than the result.
static ir_value *series_near_zero(ir_builder *out, ir_value *x, double of_cube, double of_fifth_power,
                                  ir_value *elsewhere) {
    ir_value *square = ir_binary(out, IR_MUL, x, x);
    ir_value *factor =
        ir_ternary(out, IR_FMA, square, ir_number(out, PLAIT_F32, of_fifth_power), ir_number(out, PLAIT_F32, of_cube));
    ir_value *sum = ir_ternary(out, IR_FMA, ir_binary(out, IR_MUL, x, square), factor, x);
    return choose(out, with(out, IR_LT, ir_unary(out, IR_ABS, x), NEAR_ZERO), sum, elsewhere);
}

// The usual formulas for asinh() and acosh() overflow from 2^64 on.
static ir_value *inverse_hyperbolic(ir_builder *out, ir_op op, ir_value *x) {
    return choose(out, exceeds(out, x, 0x1p30), with(out, IR_ADD, ir_unary(out, IR_LOG, x), M_LN2),
                  ir_unary(out, op, x));
}

static ir_value *expand_function(ir_builder *out, ir_op op, ir_value *const *operands) {
    ir_value *x = operands[0];
    switch (op) {
    case IR_POW: return power(out, x, operands[1]);
    case IR_SINH: return series_near_zero(out, x, 1. / 6, 1. / 120, ir_unary(out, op, x));
    case IR_ATANH: return series_near_zero(out, x, 1. / 3, 1. / 5, ir_unary(out, op, x));
    case IR_ACOSH: return inverse_hyperbolic(out, op, x);
    case IR_ASINH:
        return series_near_zero(out, x, -1. / 6, 3. / 40,
                                with_sign_of(out, x, inverse_hyperbolic(out, op, ir_unary(out, IR_ABS, x))));
    default: return NULL;
    }
}

// Some drivers divide two exponentials that overflow. A NaN passes.
static ir_value *hyperbolic_tangent(ir_builder *out, ir_value *x) {
    ir_value *bounded = choose(out, exceeds(out, ir_unary(out, IR_ABS, x), 16), clamp(out, x, -16, 16), x);
    return series_near_zero(out, x, -1. / 3, 2. / 15, ir_unary(out, IR_TANH, bounded));
}

// Bits

// Drivers count and reverse the bits of 32-bit integers only.
static ir_value *by_halves(ir_builder *out, ir_op op, ir_value *x) {
    ir_value *halves[] = {ir_convert(out, PLAIT_U32, x), ir_convert(out, PLAIT_U32, with(out, IR_SHR, x, 32))};
    ir_value *first = halves[op == IR_LEADING_ZEROS];
    ir_value *of_first = ir_unary(out, op, first), *of_second = ir_unary(out, op, halves[op != IR_LEADING_ZEROS]);
    if (op == IR_REVERSE_BITS)
        return ir_binary(out, IR_OR, with(out, IR_SHL, ir_convert(out, x->type, of_first), 32),
                         ir_convert(out, x->type, of_second));
    ir_value *sum = ir_binary(out, IR_ADD, of_first, of_second);
    return ir_convert(out, x->type, op == IR_COUNT_ONES ? sum : choose(out, with(out, IR_EQ, first, 0), sum, of_first));
}

// NULL where the op stays.
static ir_value *expand(expander *pass, const ir_inst *inst, ir_value *const *operands) {
    ir_builder *out = &pass->base.out;
    ir_value *x = operands[0];
    if (inst->op >= IR_COUNT_ONES && inst->op <= IR_REVERSE_BITS)
        return ir_scalar_width(x->type) == 64 ? by_halves(out, inst->op, x) : NULL;
    if (!ir_scalar_is(x->type, IR_CLASS_FLOAT)) return NULL;
    if (inst->op == IR_TANH && x->type == PLAIT_F32) return hyperbolic_tangent(out, x);
    if (ir_is_approximate(inst)) return NULL;
    switch (inst->op) {
    case IR_DIV: return divide(pass, x, operands[1]);
    case IR_REM: return remainder_of(pass, x, operands[1]);
    case IR_LDEXP: return scale(out, x, operands[1]);
    case IR_TRUNC: return truncate(pass, x);
    case IR_ROUND: return x->type == PLAIT_F64 && pass->needs.rounds_f64_wrongly ? round_by_floor(out, x) : NULL;
    case IR_SQRT: return x->type == PLAIT_F32 && pass->needs.refines ? square_root(out, x) : NULL;
    case IR_SIN:
    case IR_COS:
    case IR_TAN: return x->type == PLAIT_F32 ? ir_expand_trigonometry(pass->angles, inst) : NULL;
    default: return x->type == PLAIT_F32 ? expand_function(out, inst->op, operands) : NULL;
    }
}

static void visit(rewriter *base, const ir_inst *inst) {
    ir_value *result = ir_op_is_pure(inst->op) ? expand((expander *)base, inst, rewrite_operands(base, inst, 0)) : NULL;
    if (result)
        base->values[inst->results->id] = result;
    else
        rewrite_copy(base, inst);
}

const ir_kernel *ir_expand_math(struct arena *arena, const ir_kernel *kernel, ir_math_needs needs) {
    struct arena *scratch = arena_child(arena);
    expander pass = {rewrite_begin(arena, scratch, kernel, visit), .needs = needs};
    pass.angles = ir_find_angles(&pass.base, kernel);
    kernel = rewrite_kernel(&pass.base, kernel);
    ir_verify(scratch, kernel, "expand math");
    arena_release(scratch);
    return kernel;
}
