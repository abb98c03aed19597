// Every pure op at every type, on every pair of edge values, against ir_evaluate(), which ir/test_evaluate.c pins down.
// One kernel for each type has a column for each op and a row for each pair. Further columns make one operand a
// constant, since passes and emitters treat those apart.
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "ir/evaluate.h"
#include "support/building.h"

enum { EDGES = 24, ROWS = EDGES * EDGES, CONSTANT_EDGES = 8 }; // the first few edges serve as constants too

static const double float_edges[EDGES] = {0,    -0.0,      1,   -1,   2,     INFINITY, NAN,          0.5,
                                          -2.5, -INFINITY, 1.5, 0.1,  -0.75, 3,        1 + 0x1p-11,  65520,
                                          3e9,  -3e9,      5e9, 1e19, 1e-40, 0x3p-25,  4294967295.5, FLT_MAX};
static const int32_t counts[EDGES] = {0,  1,   31,   32,  33,   -1,  63,   64,   2,     5,    -3,        24,
                                      65, 127, -126, 128, -149, 200, -200, 1023, -1074, 2100, INT32_MAX, INT32_MIN};

static uint64_t edge(plait_scalar type, size_t index) {
    if (ir_scalar_is(type, IR_CLASS_FLOAT)) return ir_float_to_bits(type, float_edges[index]);
    uint64_t top = UINT64_C(1) << (ir_scalar_width(type) - 1);
    // The last two lie just past halfway between two floats, so rounding twice gets them wrong.
    const uint64_t edges[EDGES] = {0,           1,
                                   UINT64_MAX,  top,
                                   top - 1,     2,
                                   7,           (uint64_t)-8,
                                   3,           31,
                                   32,          64,
                                   top + 1,     (uint64_t)-7,
                                   0x3C00,      0x7C00,
                                   0xFE01,      0x83FF,
                                   0x80000000,  0xFFFFFFFF,
                                   0x100000000, 0x0123456789ABCDEF,
                                   0x1000003,   0x4000004000000001};
    return edges[index] & ir_scalar_mask(type);
}

typedef struct op_case {
    plait_op op;
    ir_op meaning;
    double ulps, absolute; // WGSL's accuracy for f32; both 0 where the result is exact
} op_case;

#define EXACT(id)                                                                                                      \
    { PLAIT_OP_##id, IR_##id, 0, 0 }
#define WITHIN(id, ulps, absolute)                                                                                     \
    { PLAIT_OP_##id, IR_##id, ulps, absolute }
// Where WGSL's bound is inherited or grows with the argument, this is what it comes to for small arguments.
// clang-format off
static const op_case op_cases[] = {
    EXACT(ADD), EXACT(SUB), EXACT(MUL), WITHIN(DIV, 2.5, 0), EXACT(REM), EXACT(MIN), EXACT(MAX), EXACT(NEG), EXACT(ABS),
    EXACT(AND), EXACT(OR), EXACT(XOR), EXACT(NOT), EXACT(SHL), EXACT(SHR), EXACT(COUNT_ONES), EXACT(LEADING_ZEROS),
    EXACT(TRAILING_ZEROS), EXACT(REVERSE_BITS), EXACT(EQ), EXACT(NE), EXACT(LT), EXACT(LE), {PLAIT_OP_GT, IR_LT, 0, 0},
    {PLAIT_OP_GE, IR_LE, 0, 0}, EXACT(SELECT), EXACT(PACK_HALF), EXACT(UNPACK_HALF), EXACT(FMA), EXACT(LDEXP),
    EXACT(FLOOR), EXACT(CEIL), EXACT(TRUNC), EXACT(ROUND), WITHIN(SQRT, 4.5, 0), WITHIN(RSQRT, 2, 0), WITHIN(EXP, 9, 0),
    WITHIN(EXP2, 9, 0), WITHIN(LOG, 3, 0x1p-21), WITHIN(LOG2, 3, 0x1p-21), WITHIN(POW, 32, 0), WITHIN(SIN, 0, 0x1p-11),
    WITHIN(COS, 0, 0x1p-11), WITHIN(TAN, 4096, 0x1p-11), WITHIN(ASIN, 0, 6.81e-5), WITHIN(ACOS, 0, 6.77e-5),
    WITHIN(ATAN, 4096, 0), WITHIN(ATAN2, 4096, 0), WITHIN(SINH, 16, 0x1p-21), WITHIN(COSH, 16, 0), WITHIN(TANH, 0, 1e-5),
    WITHIN(ASINH, 16, 0x1p-20), WITHIN(ACOSH, 16, 0x1p-20), WITHIN(ATANH, 16, 0x1p-20),
};
// clang-format on

typedef struct column {
    op_case what;
    plait_scalar result, operands[3];
    int constant_operand; // or -1
    size_t constant_edge;
} column;

typedef LIST(column) columns;

static uint64_t operand_bits(const column *at, int operand, size_t row) {
    size_t index = (operand == 0 ? row / EDGES : operand == 1 ? row : row / EDGES * 5 + row * 7) % EDGES;
    if (operand == at->constant_operand) index = at->constant_edge;
    ir_rule rule = ir_ops[at->what.meaning].rule;
    bool is_count = operand == 1 && (rule == IR_RULE_SHIFT || rule == IR_RULE_SCALE);
    return is_count ? (uint32_t)counts[index] : edge(at->operands[operand], index);
}

static void add_columns(columns *all, op_case what, plait_scalar type) {
    const ir_op_info *info = &ir_ops[what.meaning];
    column added = {what, type, .constant_operand = -1};
    for (uint32_t i = 0; i < info->operands; i++) added.operands[i] = ir_operand_type(what.meaning, type, i);
    if (!ir_scalar_is(type, info->classes) || added.operands[info->rule == IR_RULE_SELECT] != type) return;
    if (type == PLAIT_F64 && what.meaning > IR_RSQRT && device_is("webgpu")) return; // which refuses them by name
    if (info->rule == IR_RULE_COMPARE) added.result = PLAIT_BOOL;
    if (info->rule == IR_RULE_PACK) added.result = PLAIT_U32;
    if (info->rule == IR_RULE_UNPACK) added.result = PLAIT_F32;
    LIST_PUSH(&test_memory, all, added);
    if (info->operands != 2 || what.op == PLAIT_OP_GT || what.op == PLAIT_OP_GE || what.op == PLAIT_OP_ATAN2) return;
    for (added.constant_operand = 0; added.constant_operand < 2; added.constant_operand++) {
        size_t edges = type == PLAIT_BOOL ? 2 : added.constant_operand ? CONSTANT_EDGES : CONSTANT_EDGES / 2;
        for (added.constant_edge = 0; added.constant_edge < edges; added.constant_edge++)
            LIST_PUSH(&test_memory, all, added);
    }
}

static columns columns_for(plait_scalar type) {
    columns all = {0};
    for (size_t i = 0; i < COUNT_OF(op_cases); i++) add_columns(&all, op_cases[i], type);
    for (plait_scalar to = PLAIT_BOOL; to <= PLAIT_F64; to++) {
        if (to == type) continue;
        LIST_PUSH(&test_memory, &all, (column){{.meaning = IR_CONVERT}, to, {type}, -1, 0});
        if (ir_scalar_width(to) == ir_scalar_width(type))
            LIST_PUSH(&test_memory, &all, (column){{.meaning = IR_BITCAST}, to, {type}, -1, 0});
    }
    return all;
}

static plait_scalar unsigned_of(plait_scalar type) {
    return type == PLAIT_BOOL ? PLAIT_BOOL : ir_scalar_width(type) == 64 ? PLAIT_U64 : PLAIT_U32;
}

static plait_value reinterpret(plait_builder *b, plait_scalar type, plait_value x) {
    return type == PLAIT_BOOL ? x : plait_build_bitcast(b, type, x);
}

static plait_value build_column(plait_builder *b, const column *at, const plait_value *bits) {
    uint32_t count = ir_ops[at->what.meaning].operands;
    plait_value x[3] = {0};
    for (int i = 0; i < (int)count; i++) {
        plait_value source = i == at->constant_operand ? plait_build_u64(b, operand_bits(at, i, 0)) : bits[i];
        x[i] = reinterpret(b, at->operands[i], plait_build_convert(b, unsigned_of(at->operands[i]), source));
    }
    if (at->what.meaning == IR_CONVERT) return plait_build_convert(b, at->result, x[0]);
    if (at->what.meaning == IR_BITCAST) return plait_build_bitcast(b, at->result, x[0]);
    if (count == 1) return plait_build_unary(b, at->what.op, x[0]);
    if (count == 2) return plait_build_binary(b, at->what.op, x[0], x[1]);
    return plait_build_ternary(b, at->what.op, x[0], x[1], x[2]);
}

// Each cell has the bits of its three operands, and then of its result.
static plait_builder *build_table(const columns *all) {
    plait_builder *b = new_builder(64);
    plait_place cells = BINDING(.name = "cells", .type = PLAIT_U64, .lanes = 4, .access = PLAIT_READ_WRITE,
                                .count = (uint32_t)all->count * ROWS);
    plait_value row = OP(REM, ID(GLOBAL), U32(ROWS));
    for (size_t i = 0; i < all->count; i++) {
        const column *at = &all->items[i];
        plait_place cell = AT(cells, OP(ADD, row, U32(i * ROWS)));
        plait_value loaded = LOAD(cell), bits[3];
        for (uint32_t lane = 0; lane < 3; lane++) bits[lane] = plait_build_lane(b, loaded, lane);
        plait_value result = reinterpret(b, unsigned_of(at->result), build_column(b, at, bits));
        STORE(AT(cell, U32(3)), plait_build_convert(b, PLAIT_U64, result));
    }
    return b;
}

static bool is_accurate(const column *at, uint64_t got, uint64_t expected) {
    if (got == expected) return true;
    if (at->what.meaning == IR_PACK_HALF) return got <= 0xFFFF && (got & 0x7FFF) > 0x7C00 && expected == 0x7FFF;
    if (!ir_scalar_is(at->result, IR_CLASS_FLOAT) || at->what.meaning == IR_BITCAST) return false;
    double x = ir_bits_to_float(at->result, got), y = ir_bits_to_float(at->result, expected);
    if (at->what.ulps == 0 && at->what.absolute == 0) return isnan(x) && isnan(y);
    double scale = at->result == PLAIT_F64 ? 0x1p-29 : 1, smallest = at->result == PLAIT_F64 ? DBL_MIN : FLT_MIN;
    return is_close(x, y, at->what.ulps * FLT_EPSILON * scale, at->what.absolute * scale + smallest);
}

static bool is_ordinary(plait_scalar type, uint64_t bits) {
    if (!ir_scalar_is(type, IR_CLASS_FLOAT)) return true;
    double size = fabs(ir_bits_to_float(type, bits));
    return size == 0 || (size >= FLT_MIN && size <= FLT_MAX);
}

// WGSL promises nothing of infinities, NaNs, subnormal numbers or the sign of zero, and its accuracy holds only for
// some arguments. Only webgpu is let off these, and never for a conversion to an integer.
static bool wgsl_leaves_open(const column *at, const uint64_t *operands, uint64_t got, uint64_t expected) {
    ir_op op = at->what.meaning;
    if (op == IR_BITCAST || (op == IR_CONVERT && ir_scalar_is(at->result, IR_CLASS_INTEGER))) return false;
    double x[3] = {0};
    for (uint32_t i = 0; i < ir_ops[op].operands; i++) {
        INVARIANT(i < COUNT_OF(x));
        if (!is_ordinary(at->operands[i], operands[i])) return true;
        if (ir_scalar_is(at->operands[i], IR_CLASS_FLOAT)) x[i] = ir_bits_to_float(at->operands[i], operands[i]);
    }
    if (!is_ordinary(at->result, expected)) return true;
    if (!ir_scalar_is(at->result, IR_CLASS_FLOAT)) return false;
    double result = ir_bits_to_float(at->result, got), exact = ir_bits_to_float(at->result, expected);
    double epsilon = at->result == PLAIT_F64 ? DBL_EPSILON : FLT_EPSILON;
    if (result == exact || (isinf(result) && fabs(exact) > 0x1p127)) return true;
    switch (op) {
    case IR_CONVERT: return is_close(result, exact, epsilon, 0); // it may round either way
    case IR_DIV: return fabs(x[1]) > 0x1p126;
    case IR_REM: return fabs(x[1]) > 0x1p126 || is_close(result, exact, 0, 4 * epsilon * fabs(x[0]));
    case IR_FMA: return fabs(x[0] * x[1]) > FLT_MAX || is_close(result, exact, epsilon, epsilon * fabs(x[0] * x[1]));
    case IR_SIN:
    case IR_COS:
    case IR_TAN: return fabs(x[0]) > M_PI;
    case IR_ASINH:
    case IR_ACOSH: return fabs(x[0]) > 0x1p60; // their formulas square it
    case IR_ATAN2: return x[1] == 0 || x[0] == 0 || fabs(x[1]) > 0x1p126;
    case IR_POW: return is_close(result, exact, epsilon * fabs(x[1]) * (4 + 4 * fabs(log2(fabs(x[0])))), 0);
    default: return false;
    }
}

// Prints the column's first wrong cell.
static bool is_right(const column *at, const uint64_t *cells) {
    for (const uint64_t *cell = cells; cell < cells + (size_t)4 * ROWS; cell += 4) {
        bool swapped = at->what.op == PLAIT_OP_GT || at->what.op == PLAIT_OP_GE;
        uint64_t operands[3] = {cell[swapped], cell[!swapped], cell[2]};
        uint64_t expected = ir_evaluate(at->what.meaning, at->operands[0], at->result, operands);
        if (is_accurate(at, cell[3], expected)) continue;
        if (device_is("webgpu") && wgsl_leaves_open(at, operands, cell[3], expected)) continue;
        print_error("%s of %s (0x%" PRIx64 ", 0x%" PRIx64 ", 0x%" PRIx64
                    "), constant operand %d, gave the %s 0x%" PRIx64 ", not 0x%" PRIx64 "\n",
                    ir_ops[at->what.meaning].name, plait_scalar_name(at->operands[0]), operands[0], operands[1],
                    operands[2], at->constant_operand, plait_scalar_name(at->result), cell[3], expected);
        return false;
    }
    return true;
}

static void check_type(plait_scalar type) {
    columns all = columns_for(type);
    size_t count = all.count * ROWS * 4;
    uint64_t *cells = ARENA_NEW(&test_memory, uint64_t, count), *cell = cells;
    for (size_t i = 0; i < all.count * ROWS; i++, cell += 4) {
        const column *at = &all.items[i / ROWS];
        for (int k = 0; k < (int)ir_ops[at->what.meaning].operands; k++) cell[k] = operand_bits(at, k, i % ROWS);
        cell[3] = 0xCDCDCDCDCDCDCDCD;
    }
    plait_builder *b = build_table(&all);
    assert_ok(RUN_KERNEL(device, &(plait_kernel_desc){.builder = b}, plait_groups(ROWS / 64, 1, 1),
                         IN_OUT("cells", cells, count)));
    plait_builder_free(b);
    int wrong = 0;
    for (size_t i = 0; i < all.count; i++) wrong += !is_right(&all.items[i], cells + i * ROWS * 4);
    arena_release(&test_memory);
    assert_int_equal(wrong, 0);
}

TEST(the_table_has_every_pure_op) {
    bool listed[IR_OP_COUNT] = {[IR_CONVERT] = true, [IR_BITCAST] = true};
    for (size_t i = 0; i < COUNT_OF(op_cases); i++) listed[op_cases[i].meaning] = true;
    for (ir_op op = 0; op < IR_OP_COUNT; op++) assert_int_equal(listed[op], ir_op_is_pure(op));
}

TEST(ops_on_bools_are_exact) {
    check_type(PLAIT_BOOL);
}

TEST(ops_on_32_bit_integers_are_exact) {
    check_type(PLAIT_U32);
    check_type(PLAIT_I32);
}

TEST(ops_on_64_bit_integers_are_exact) {
    check_type(PLAIT_U64);
    check_type(PLAIT_I64);
}

TEST(ops_on_f32_are_within_wgsls_accuracy) {
    check_type(PLAIT_F32);
}

TEST(ops_on_f64_are_within_as_many_ulps) {
    check_type(PLAIT_F64);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_every_pure_op),          cmocka_unit_test(ops_on_bools_are_exact),
        cmocka_unit_test(ops_on_32_bit_integers_are_exact),     cmocka_unit_test(ops_on_64_bit_integers_are_exact),
        cmocka_unit_test(ops_on_f32_are_within_wgsls_accuracy), cmocka_unit_test(ops_on_f64_are_within_as_many_ulps),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
