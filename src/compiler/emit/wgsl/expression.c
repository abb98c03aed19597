// Values, pure ops and subgroup calls as WGSL expressions. None is a constant expression that WGSL would refuse.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "compiler/emit/wgsl/writer.h"
#include "compiler/ir/evaluate.h"

static const char *const suffixes[IR_SCALAR_COUNT] = {[PLAIT_U32] = "u",  [PLAIT_I32] = "i",  [PLAIT_F32] = "f",
                                                      [PLAIT_U64] = "lu", [PLAIT_I64] = "li", [PLAIT_F64] = "lf"};

static plait_scalar scalar_like(unsigned class, uint32_t size) {
    plait_scalar type = PLAIT_U32;
    while (!ir_scalar_is(type, class) || ir_scalars[type].size != size) type++;
    return type;
}

static const char *float_constant(wgsl_writer *writer, plait_scalar type, uint64_t bits) {
    double number = ir_bits_to_float(type, bits);
    if (!isfinite(number) || (bits && fabs(number) < 0x1p-126)) {
        plait_scalar word = scalar_like(IR_CLASS_UNSIGNED, ir_scalars[type].size);
        return text_of(writer->scratch, "%s_of_bits(0x%" PRIX64 "%s)", ir_scalars[type].name, bits, suffixes[word]);
    }
    text digits = {.arena = writer->scratch};
    text_append_float(&digits, number, type == PLAIT_F64 ? 17 : 9);
    return text_of(writer->scratch, number < 0 ? "(%s%s%s)" : "%s%s%s", digits.bytes,
                   strpbrk(digits.bytes, ".e") ? "" : ".0", suffixes[type]);
}

const char *wgsl_constant(wgsl_writer *writer, plait_scalar type, uint64_t bits) {
    if (type == PLAIT_BOOL) return bits ? "true" : "false";
    if (ir_scalar_is(type, IR_CLASS_FLOAT)) return float_constant(writer, type, bits);
    // By way of its complement, since the lowest integer has no literal.
    if (ir_scalar_is(type, IR_CLASS_SIGNED) && ir_bits_to_signed(type, bits) < 0)
        return text_of(writer->scratch, "(-1%s - %" PRIu64 "%s)", suffixes[type], ~bits & ir_scalar_mask(type),
                       suffixes[type]);
    return text_of(writer->scratch, "%" PRIu64 "%s", bits, suffixes[type]);
}

const char *wgsl_value(wgsl_writer *writer, const ir_value *value) {
    if (ir_is_constant(value)) return wgsl_constant(writer, value->type, value->bits);
    return text_of(writer->scratch, "v%" PRIu32, value->id);
}

const char *wgsl_hide(wgsl_writer *writer, plait_scalar type, const char *expression) {
    const char *bits = ir_scalars[scalar_like(IR_CLASS_UNSIGNED, ir_scalars[type].size)].name;
    return text_of(writer->scratch, "bitcast<%s>(bitcast<%s>(%s) | %s(%s))", ir_scalars[type].name, bits, expression,
                   bits, wgsl_opaque_zero(writer));
}

#define ONLY(type) (1u << (type))
enum {
    BOOL = ONLY(PLAIT_BOOL),
    UNSIGNED = ONLY(PLAIT_U32) | ONLY(PLAIT_U64),
    SIGNED = ONLY(PLAIT_I32) | ONLY(PLAIT_I64),
    INTEGER = UNSIGNED | SIGNED,
    FLOAT = ONLY(PLAIT_F32) | ONLY(PLAIT_F64),
    ANY = BOOL | INTEGER | FLOAT,
};

// $0, $1 and $2 are the operands. Of the first one's type, $T is its name, $L the suffix of its literals and $M the
// mask of its shift counts. $R is the result's type, and $N the op's name. $Z is a zero. The first row that fits is
// taken.
static const struct spelling {
    ir_op op;
    unsigned types;
    const char *pattern;
} spellings[] = {
    {IR_ADD, ANY, "$0 + $1"},
    {IR_SUB, ANY, "$0 - $1"},
    {IR_MUL, ANY, "$0 * $1"},
    {IR_DIV, ANY, "$0 / $1"},
    {IR_REM, UNSIGNED, "$0 % $1"},
    // Vulkan leaves the remainder of a negative number undefined.
    {IR_REM, SIGNED, "select($0 - $0 / $1 * $1, 0$L, $1 == 0$L)"},
    {IR_MIN, ANY, "$N($0, $1)"},
    {IR_MAX, ANY, "$N($0, $1)"},
    {IR_NEG, INTEGER, "0$L - $0"},
    {IR_NEG, FLOAT, "-$0"},
    {IR_ABS, UNSIGNED, "$0"},
    {IR_ABS, ANY, "$N($0)"},
    {IR_AND, ANY, "$0 & $1"},
    {IR_OR, ANY, "$0 | $1"},
    {IR_XOR, BOOL, "$0 != $1"},
    {IR_XOR, INTEGER, "$0 ^ $1"},
    {IR_NOT, BOOL, "!$0"},
    {IR_NOT, INTEGER, "~$0"},
    {IR_SHL, ANY, "$0 << ($1 & $M)"},
    {IR_SHR, ANY, "$0 >> ($1 & $M)"},
    {IR_COUNT_ONES, ANY, "countOneBits($0)"},
    {IR_LEADING_ZEROS, ANY, "$T(countLeadingZeros(u32($0)))"},
    {IR_TRAILING_ZEROS, ANY, "$T(countTrailingZeros(u32($0)))"},
    {IR_REVERSE_BITS, ANY, "reverseBits($0)"},
    {IR_EQ, ANY, "$0 == $1"},
    {IR_NE, FLOAT, "!($0 == $1)"}, // wgpu's != is false for a NaN
    {IR_NE, ANY, "$0 != $1"},
    {IR_LT, ANY, "$0 < $1"},
    {IR_LE, ANY, "$0 <= $1"},
    {IR_SELECT, ANY, "select($2, $1, $0)"},
    {IR_BITCAST, ANY, "bitcast<$R>($0)"},
    {IR_PACK_HALF, ANY, "pack2x16float(vec2f($0, 0f)) | $Z"}, // or NVIDIA's driver would undo it by an unpacking
    {IR_UNPACK_HALF, ANY, "unpack2x16float($0).x"},
    {IR_FMA, ANY, "$N($0, $1, $2)"},
    {IR_FLOOR, ANY, "$N($0)"},
    {IR_CEIL, ANY, "$N($0)"},
    {IR_TRUNC, ANY, "$N($0)"},
    {IR_ROUND, ANY, "$N($0)"},
    {IR_SQRT, ANY, "$N($0)"},
    {IR_RSQRT, ANY, "inverseSqrt($0)"},
    {IR_POW, ONLY(PLAIT_F32), "$N($0, $1)"},
    {IR_ATAN2, ONLY(PLAIT_F32), "$N($0, $1)"},
};

// passes/expand_math.c has replaced what needs more than a row. An op with no row is WGSL's function of the same name,
// which Vulkan has for no 64-bit type.
static const char *pattern_of(const wgsl_writer *writer, const ir_inst *inst) {
    plait_scalar type = inst->operands[0]->type;
    if (writer->options->is_old_lavapipe && type == PLAIT_F32) {
        if (inst->op == IR_ASIN) return "atan2($0, sqrt((1f - $0) * (1f + $0)))";
        if (inst->op == IR_ACOS) return "atan2(sqrt((1f - $0) * (1f + $0)), $0)";
    }
    for (const struct spelling *row = spellings; row < spellings + COUNT_OF(spellings); row++)
        if (row->op == inst->op && row->types & ONLY(type)) return row->pattern;
    if (ir_scalars[type].size < 8) return "$N($0)";
    abandon(error_set(PLAIT_ERROR_UNSUPPORTED,
                      "kernel '%s' takes %s() of an %s, which WebGPU has only for f32. Fix: convert the argument to "
                      "f32, or run it on cuda or cpu.",
                      writer->kernel->name, ir_ops[inst->op].name, ir_scalars[type].name));
}

// WGSL clamps a float as the IR does, and leaves a NaN open. An integer changes its size before its sign.
static const char *conversion_pattern(wgsl_writer *writer, plait_scalar from, plait_scalar to) {
    if (to == PLAIT_BOOL) return "!($0 == $T())";
    if (from == PLAIT_BOOL) return "select($R(0), $R(1), $0)";
    if (ir_scalar_is(to, IR_CLASS_FLOAT)) return "$R($0)";
    if (ir_scalar_is(from, IR_CLASS_FLOAT)) return "select($R(0), $R($0), abs($0) >= 1.0$L)";
    if (ir_scalars[from].size == ir_scalars[to].size) return "$R($0)";
    return text_of(writer->scratch, "$R(%s($0))",
                   ir_scalars[scalar_like(ir_scalars[from].class, ir_scalars[to].size)].name);
}

const char *wgsl_expression(wgsl_writer *writer, const ir_inst *pure) {
    plait_scalar from = pure->operands[0]->type, to = pure->results->type;
    const char *marks[128] = {['T'] = ir_scalars[from].name,
                              ['L'] = suffixes[from],
                              ['M'] = ir_scalars[from].size == 8 ? "63u" : "31u",
                              ['R'] = ir_scalars[to].name,
                              ['N'] = ir_ops[pure->op].name};
    if (pure->op == IR_PACK_HALF) marks['Z'] = wgsl_opaque_zero(writer);
    for (uint32_t i = 0; i < pure->operand_count; i++) marks['0' + i] = wgsl_value(writer, pure->operands[i]);
    const char *rest = pure->op == IR_CONVERT ? conversion_pattern(writer, from, to) : pattern_of(writer, pure);
    text out = {.arena = writer->scratch};
    for (const char *mark; (mark = strchr(rest, '$')); rest = mark + 2)
        text_format(&out, "%.*s%s", (int)(mark - rest), rest, marks[(int)mark[1]]);
    text_format(&out, "%s", rest);
    return out.bytes;
}

// lavapipe takes it for a workgroup's, and its lanes run in lockstep anyway.
void wgsl_write_subgroup_barrier(wgsl_writer *writer) {
    if (!writer->options->is_lavapipe) wgsl_line(writer, "subgroupBarrier();");
}

void wgsl_write_subgroup_call(wgsl_writer *writer, const ir_inst *call) {
    static const char *const words[IR_OP_COUNT] = {[IR_SUBGROUP_FIRST] = "BroadcastFirst",
                                                   [IR_SUBGROUP_REDUCE] = "",
                                                   [IR_SUBGROUP_INCLUSIVE] = "Inclusive",
                                                   [IR_SUBGROUP_EXCLUSIVE] = "Exclusive",
                                                   [IR_ADD] = "Add",
                                                   [IR_MUL] = "Mul",
                                                   [IR_MIN] = "Min",
                                                   [IR_MAX] = "Max",
                                                   [IR_AND] = "And",
                                                   [IR_OR] = "Or",
                                                   [IR_XOR] = "Xor"};
    const char *given = wgsl_value(writer, call->operands[0]);
    if (call->op == IR_SUBGROUP_BALLOT) {
        wgsl_line(writer, "let votes%" PRIu32 " = subgroupBallot(%s);", call->id, given);
        for (uint32_t i = 0; i < call->result_count; i++)
            wgsl_define(writer, &call->results[i],
                        text_of(writer->scratch, "votes%" PRIu32 ".%c", call->id, "xyzw"[i]));
    } else if (call->op == IR_SUBGROUP_SHUFFLE) {
        wgsl_define(writer, call->results,
                    text_of(writer->scratch, "subgroupShuffle(%s, %s & (subgroup.x - 1u))", given,
                            wgsl_value(writer, call->operands[1])));
    } else {
        wgsl_define(writer, call->results,
                    text_of(writer->scratch, "subgroup%s%s(%s)", words[call->op],
                            ir_op_combines(call->op) ? words[call->immediate] : "", given));
    }
}
