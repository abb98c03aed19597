// Range reduction. An angle up to LARGE_ANGLE goes to the driver as it is. One up to HUGE_ANGLE loses its whole turns
// by a short formula, and a larger one by a formula of some sixty ops.
#include "compiler/passes/angles.h"

#include <math.h>

#include "compiler/ir/evaluate.h"
#include "compiler/passes/formulas.h"
#include "compiler/passes/ranges.h"

enum { LARGE_ANGLE = 128, HUGE_ANGLE = 1 << 17, BOUND_DEPTH = 6 };

// Of a value that may be an angle.
typedef struct angle_uses {
    bool has_cosine;
    ir_value *reduced;       // the last that was made of it
    const ir_region *region; // where that stands
} angle_uses;

struct ir_angles {
    rewriter *base;
    const ranges *known;
    angle_uses *uses; // by the old value's id
};

ir_angles *ir_find_angles(rewriter *base, const ir_kernel *kernel) {
    ir_angles *pass = ARENA_NEW(base->scratch, ir_angles, 1);
    *pass = (ir_angles){base, ranges_create(base->scratch, kernel),
                        ARENA_NEW(base->scratch, angle_uses, kernel->value_count)};
    ir_inst_list all = ir_list_instructions(base->scratch, kernel);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->op == IR_COS && !ir_is_constant(all.items[i]->operands[0]))
            pass->uses[all.items[i]->operands[0]->id].has_cosine = true;
    return pass;
}

// 32 bits of 1 / (2 pi), from `position` on, where the first 16 are zeros.
static ir_value *bits_of_turn(ir_builder *out, ir_value *position) {
    static const uint32_t table[] = {0x000028BE, 0x60DB9391, 0x054A7F09, 0xD5F47D4D, 0x377036D8, 0xA5664F10};
    ir_value *words[2] = {ir_u32(out, table[0]), ir_u32(out, table[1])}, *shift = with(out, IR_AND, position, 31);
    for (uint32_t i = 1; i + 1 < COUNT_OF(table); i++) {
        ir_value *is_further = exceeds(out, position, 32 * i - 1);
        for (uint32_t j = 0; j < 2; j++) words[j] = choose(out, is_further, ir_u32(out, table[i + j]), words[j]);
    }
    ir_value *low = ir_binary(out, IR_SHR, with(out, IR_SHR, words[1], 1), with(out, IR_XOR, shift, 31));
    return ir_binary(out, IR_OR, ir_binary(out, IR_SHL, words[0], shift), low);
}

// The method of Payne and Hanek: it multiplies the significand by just those 64 bits of 1 / (2 pi) that decide the
// fraction of a turn.
static ir_value *reduce_huge_angle(ir_builder *out, ir_value *x) {
    ir_value *bits = ir_bitcast(out, PLAIT_U32, x);
    ir_value *position = with(out, IR_SUB, with(out, IR_AND, with(out, IR_SHR, bits, 23), 255), 134);
    ir_value *significand = with(out, IR_OR, with(out, IR_AND, bits, 0x7FFFFF), 0x800000);
    ir_value *low = ir_convert(out, PLAIT_F32, bits_of_turn(out, with(out, IR_ADD, position, 32)));
    ir_value *carry = with(out, IR_MUL, ir_binary(out, IR_MUL, ir_convert(out, PLAIT_F32, significand), low), 0x1p-32);
    ir_value *fraction = ir_binary(out, IR_ADD, ir_binary(out, IR_MUL, significand, bits_of_turn(out, position)),
                                   ir_convert(out, PLAIT_U32, carry));
    ir_value *angle =
        with(out, IR_MUL, ir_convert(out, PLAIT_F32, ir_bitcast(out, PLAIT_I32, fraction)), M_PI * 0x1p-31);
    return choose(out, with(out, IR_LE, position, 120), with_sign_of(out, x, angle), x); // unless it is not finite
}

// These three write an if that gives an f32. The last two take the value of the arm that they end.
static ir_inst *begin_if(ir_builder *out, ir_value *condition) {
    ir_inst *choice = ir_begin_construct(out, IR_IF, &condition, 1, 1);
    choice->results->type = PLAIT_F32;
    return choice;
}

static void begin_else(ir_builder *out, ir_inst *choice, ir_value *result) {
    ir_jump(out, IR_BREAK, choice, &result, 1);
    ir_begin_else(out);
}

static ir_value *end_if(ir_builder *out, ir_inst *choice, ir_value *result) {
    ir_jump(out, IR_BREAK, choice, &result, 1);
    ir_end(out);
    return choice->results;
}

// Below HUGE_ANGLE this is the method of Cody and Waite. The first part of 2 pi has 8 bits, so that its product is
// exact even if the driver does not fuse it.
static ir_value *reduce_large_angle(ir_builder *out, ir_value *x) {
    const double first_part = 6.28125;
    ir_value *turns = ir_unary(out, IR_ROUND, with(out, IR_MUL, x, 0.5 / M_PI));
    ir_value *rest = ir_ternary(out, IR_FMA, turns, ir_number(out, PLAIT_F32, -first_part), x);
    rest = ir_ternary(out, IR_FMA, turns, ir_number(out, PLAIT_F32, first_part - 2 * M_PI), rest);
    ir_inst *choice = begin_if(out, exceeds(out, ir_unary(out, IR_ABS, x), HUGE_ANGLE));
    begin_else(out, choice, reduce_huge_angle(out, x));
    return end_if(out, choice, rest);
}

// Drivers reduce an angle in f32, which loses as many bits as its whole part has.
static ir_value *reduce_angle(ir_builder *out, ir_value *x) {
    ir_inst *choice = begin_if(out, exceeds(out, ir_unary(out, IR_ABS, x), LARGE_ANGLE));
    begin_else(out, choice, reduce_large_angle(out, x));
    return end_if(out, choice, x);
}

// An upper bound of a number's magnitude, but for rounding.
static double max_magnitude(const ranges *known, const ir_value *value, int depth) {
    if (ranges_cover(value->type)) {
        range bounds = ranges_get(known, value);
        return fmax(-(double)bounds.low, (double)bounds.high);
    }
    if (!ir_scalar_is(value->type, IR_CLASS_FLOAT)) return INFINITY;
    if (ir_is_constant(value)) return fabs(ir_bits_to_float(value->type, value->bits));
    const ir_inst *inst = value->definition;
    if (!depth || !ir_op_is_pure(inst->op)) return INFINITY;
    double of[3] = {0};
    for (uint32_t i = 0; i < inst->operand_count; i++) of[i] = max_magnitude(known, inst->operands[i], depth - 1);
    const ir_inst *floor = inst->op == IR_SUB ? ir_defined_by(inst->operands[1], IR_FLOOR) : NULL;
    if (floor && floor->operands[0] == inst->operands[0]) return 1; // fract()
    switch (inst->op) {
    case IR_CONVERT:
    case IR_NEG:
    case IR_ABS: return of[0];
    case IR_ADD:
    case IR_SUB: return of[0] + of[1];
    case IR_MUL:
    case IR_FMA: return of[0] * of[1] + of[2];
    case IR_DIV: return ir_is_constant(inst->operands[1]) ? of[0] / of[1] : INFINITY;
    case IR_ASIN:
    case IR_ACOS:
    case IR_ATAN:
    case IR_ATAN2: return M_PI;
    default: return INFINITY;
    }
}

// It leaves a wide margin for rounding, so that a result never depends on what was proved.
static bool is_never_large(const ir_angles *pass, const ir_value *angle) {
    return max_magnitude(pass->known, angle, BOUND_DEPTH) <= LARGE_ANGLE / 2.0;
}

// A sine and a cosine share the work.
static ir_value *reduced(ir_angles *pass, const ir_value *angle) {
    ir_builder *out = &pass->base->out;
    ir_value *x = rewrite_value(pass->base, angle);
    if (is_never_large(pass, angle)) return x;
    if (ir_is_constant(angle)) return reduce_angle(out, x);
    angle_uses *uses = &pass->uses[angle->id];
    if (uses->region != out->region) uses->reduced = reduce_angle(out, x);
    uses->region = out->region;
    return uses->reduced;
}

// The next term of its series would be less than the driver's error just past NEAR_ZERO.
static ir_value *corrected_sine(ir_builder *out, ir_value *x, ir_value *reduced_x) {
    ir_value *factor = ir_ternary(out, IR_FMA, ir_binary(out, IR_MUL, x, x), ir_number(out, PLAIT_F32, -1. / 6),
                                  ir_number(out, PLAIT_F32, 1));
    return choose(out, with(out, IR_LT, ir_unary(out, IR_ABS, x), NEAR_ZERO), ir_binary(out, IR_MUL, x, factor),
                  ir_unary(out, IR_SIN, reduced_x));
}

// A sine that shares no reduction needs a branch for large angles. It then puts the series for tiny ones in that branch
// too, so that the usual angle pays for neither.
static ir_value *sine(ir_angles *pass, const ir_value *angle) {
    ir_builder *out = &pass->base->out;
    ir_value *x = rewrite_value(pass->base, angle);
    if (ir_is_constant(angle) || pass->uses[angle->id].has_cosine || is_never_large(pass, angle))
        return corrected_sine(out, x, reduced(pass, angle));
    ir_value *size = ir_unary(out, IR_ABS, x);
    ir_inst *choice =
        begin_if(out, ir_binary(out, IR_OR, with(out, IR_LT, size, NEAR_ZERO), exceeds(out, size, LARGE_ANGLE)));
    begin_else(out, choice, corrected_sine(out, x, reduce_large_angle(out, x)));
    return end_if(out, choice, ir_unary(out, IR_SIN, x));
}

ir_value *ir_expand_trigonometry(ir_angles *pass, const ir_inst *call) {
    if (call->op == IR_SIN) return sine(pass, call->operands[0]);
    return ir_unary(&pass->base->out, call->op, reduced(pass, call->operands[0]));
}
