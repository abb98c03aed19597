// Makes bounds checks explicit. Each check that range analysis (ranges.h) cannot prove becomes part of its access's
// condition, and every index becomes a u32.
//
//     load a[i]; load tile[i % 16]    ->    load a[i] if i < length(a); load tile[i % 16]
//
// plait proves what it can itself, since checks that are left in keep a tiled matmul out of registers. The same walk
// decides the kernel's own comparisons, min() and max() where their ranges allow, and can be run for that alone.
#include "compiler/ir/matrix.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/ranges.h"
#include "compiler/passes/rewrite.h"

typedef struct guarder {
    rewriter base;
    ranges *known;
    bool guards;
} guarder;

// Whether `index` is below `bound`, a u32. As an unsigned number, a negative index is 2^31 or more.
static ir_value *check(ir_builder *out, ir_value *index, bool may_be_negative, ir_value *bound) {
    if (!ranges_cover(index->type))
        return ir_binary(out, IR_LT, ir_convert(out, PLAIT_U64, index), ir_convert(out, PLAIT_U64, bound));
    if (may_be_negative) bound = ir_binary(out, IR_MIN, bound, ir_u32(out, UINT32_C(1) << 31));
    return ir_binary(out, IR_LT, ir_convert(out, PLAIT_U32, index), bound);
}

static bool matrix_fits(const guarder *pass, const ir_inst *access) {
    const ir_value *start = ir_access_path(access)[access->immediate - 1];
    if (!ranges_cover(start->type)) return false;
    ir_matrix_form form = ir_matrix_form_of(access);
    const plait_type *array = ir_matrix_array(access);
    range stride = ranges_get(pass->known, ir_access_data(access)[IR_MATRIX_STRIDE]);
    int64_t last_line = ranges_get(pass->known, start).high + (ir_matrix_lines(form) - 1) * stride.high;
    return last_line + (int64_t)((ir_matrix_line_bytes(form) - 1) / array->stride) < array->count;
}

static const ir_value *dividend_of(const ir_value *index, ir_op op, uint32_t divisor) {
    const ir_inst *inst = ir_defined_by(index, op);
    return inst && ir_is_constant(inst->operands[1]) && inst->operands[1]->bits == divisor ? inst->operands[0] : NULL;
}

// `rows[i / 4][i % 4]` is how WGSL reads numbers from a uniform. Both indices are in range exactly where i is, as an
// unsigned number, so one check serves and the divisions need no sign. `level` is that of the first.
static bool guard_split_index(guarder *pass, const ir_inst *access, uint32_t level, const plait_type *rows,
                              ir_value **operands) {
    ir_builder *out = &pass->base.out;
    if (level == access->immediate || rows->kind != PLAIT_TYPE_ARRAY || !rows->count) return false;
    uint32_t width = ir_type_child(rows, 0)->count;
    const ir_value *whole = dividend_of(access->operands[level], IR_DIV, width);
    if (!whole || whole != dividend_of(access->operands[level + 1], IR_REM, width) || whole->type != PLAIT_I32 ||
        ranges_get(pass->known, whole).low >= 0 || (uint64_t)rows->count * width > INT32_MAX)
        return false;
    ir_value *index = ir_bitcast(out, PLAIT_U32, rewrite_value(&pass->base, whole));
    operands[0] = ir_binary(out, IR_AND, operands[0], check(out, index, false, ir_u32(out, rows->count * width)));
    operands[level] = ir_binary(out, IR_DIV, index, ir_u32(out, width));
    operands[level + 1] = ir_binary(out, IR_REM, index, ir_u32(out, width));
    return true;
}

static void guard_access(guarder *pass, const ir_inst *access) {
    ir_builder *out = &pass->base.out;
    ir_value **operands = rewrite_operands(&pass->base, access, 0);
    const plait_type *type = access->variable->type;
    for (uint32_t level = 1; level <= access->immediate; level++) {
        if (guard_split_index(pass, access, level, type, operands)) {
            type = ir_type_child(ir_type_child(type, 0), 0);
            level++;
            continue;
        }
        const ir_value *index = access->operands[level];
        range span = ranges_cover(index->type) ? ranges_get(pass->known, index) : (range){INT64_MIN, INT64_MAX};
        if (type->kind != PLAIT_TYPE_STRUCT && (span.low < 0 || span.high >= type->count)) {
            ir_value *bound = type->count ? ir_u32(out, type->count) : ir_length(out, access->variable);
            operands[0] = ir_binary(out, IR_AND, operands[0], check(out, operands[level], span.low < 0, bound));
        }
        operands[level] =
            ir_is_constant(index) ? ir_u32(out, (uint32_t)index->bits) : ir_convert(out, PLAIT_U32, operands[level]);
        type = ir_type_child(type, index->bits);
    }
    if (ir_op_is_matrix(access->op) && matrix_fits(pass, access)) {
        ir_matrix_form form = ir_matrix_form_of(access);
        form.fits = true;
        operands[1 + access->immediate + IR_MATRIX_FORM] = ir_constant(out, PLAIT_U64, ir_matrix_form_bits(form));
    }
    rewrite_copy_with(&pass->base, access, operands);
}

static void guard_construct(guarder *pass, const ir_inst *inst) {
    rewrite_open(&pass->base, inst, inst->op, rewrite_operands(&pass->base, inst, 0), inst->operand_count, 0);
    for (uint32_t i = 0; i < ir_region_count(inst); i++) {
        size_t mark = ranges_mark(pass->known);
        if (inst->op == IR_IF) ranges_assume(pass->known, inst->operands[0], i == 0);
        if (i == 1) ir_begin_else(&pass->base.out);
        rewrite_region(&pass->base, &inst->construct->regions[i]);
        ranges_forget(pass->known, mark);
    }
    ir_end(&pass->base.out);
    ranges_leave(pass->known, inst);
}

static bool compares_integers(const ir_inst *inst) {
    bool compares = ir_ops[inst->op].rule == IR_RULE_COMPARE || inst->op == IR_MIN || inst->op == IR_MAX;
    return compares && ranges_cover(inst->operands[0]->type);
}

// The result of such an instruction, or NULL if its operands' ranges leave that open.
static ir_value *known_result(guarder *pass, const ir_inst *inst) {
    ir_builder *out = &pass->base.out;
    range x = ranges_get(pass->known, inst->operands[0]), y = ranges_get(pass->known, inst->operands[1]);
    bool less = x.high<y.low, at_most = x.high <= y.low, at_least = x.low >= y.high, greater = x.low> y.high;
    switch (inst->op) {
    case IR_LT: return less || at_least ? ir_bool(out, less) : NULL;
    case IR_LE: return at_most || greater ? ir_bool(out, at_most) : NULL;
    case IR_MIN: return at_most || at_least ? rewrite_value(&pass->base, inst->operands[at_most ? 0 : 1]) : NULL;
    case IR_MAX: return at_most || at_least ? rewrite_value(&pass->base, inst->operands[at_most ? 1 : 0]) : NULL;
    default: return less || greater ? ir_bool(out, inst->op == IR_NE) : NULL; // IR_EQ or IR_NE
    }
}

static void decide_comparison(guarder *pass, const ir_inst *inst) {
    ir_value *result = known_result(pass, inst);
    if (!result) return rewrite_copy(&pass->base, inst);
    pass->base.values[inst->results->id] = result;
}

static void guard(rewriter *base, const ir_inst *inst) {
    guarder *pass = (guarder *)base;
    ranges_enter(pass->known, inst);
    if (inst->op == IR_BREAK) ranges_break(pass->known, inst);
    if (ir_op_is_access(inst->op) && pass->guards) {
        guard_access(pass, inst);
    } else if (compares_integers(inst) && !pass->guards) {
        decide_comparison(pass, inst);
    } else if (ir_is_construct(inst)) {
        guard_construct(pass, inst);
    } else {
        rewrite_copy(base, inst);
    }
}

const ir_kernel *ir_guard(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    guarder pass = {rewrite_begin(arena, scratch, kernel, guard), ranges_create(scratch, kernel), true};
    return rewrite_kernel(&pass.base, kernel);
}

const ir_kernel *ir_decide_comparisons(struct arena *arena, struct arena *scratch, const ir_kernel *kernel) {
    guarder pass = {rewrite_begin(arena, scratch, kernel, guard), ranges_create(scratch, kernel), false};
    return rewrite_kernel(&pass.base, kernel);
}
