// Checks the constructors and built-in functions of subgroup matrices, as proposals/subgroup-matrix.md of WebGPU has
// them, and the older forms that Chromium's directive adds.
#include <string.h>

#include "compiler/wgsl/checker.h"
#include "compiler/wgsl/matrix_access.h"

static bool has_older_forms(const wgsl_checker *checker) {
    return checker->module->extensions & EXTENSION_CHROMIUM_MATRICES;
}

static _Noreturn void refuse_form(wgsl_checker *checker, const wgsl_expression *call, const char *example) {
    wgsl_fail(checker->module, call->at,
              "'%s' cannot take %u template argument%s and %u argument%s. Fix: write it like %s%s.",
              call->builtin->name, call->template.count, call->template.count == 1 ? "" : "s", call->operands.count,
              call->operands.count == 1 ? "" : "s", call->builtin->name, example);
}

// `at` is an operand or a template argument of that type.
static ir_matrix require_matrix(wgsl_checker *checker, const wgsl_expression *at, const wgsl_type *type) {
    if (type->kind == TYPE_SUBGROUP_MATRIX) return type->matrix;
    wgsl_fail(checker->module, wgsl_start(at),
              "this is %s, where a subgroup matrix belongs. Fix: give one such as subgroup_matrix_result<f32, 16, 16>.",
              SPELL(checker, type));
}

static void coerce_scalar(wgsl_checker *checker, wgsl_expression *scalar, ir_matrix matrix) {
    wgsl_module *module = checker->module;
    wgsl_coerce(checker, scalar, wgsl_widened(module, wgsl_scalar(module, matrix.scalar)),
                "for this matrix, the value");
}

static void check_fill(wgsl_checker *checker, const wgsl_expression *call) {
    if (call->operands.count == 0) return;
    wgsl_check_argument_count(checker, call, 1);
    coerce_scalar(checker, call->operands.items[0], call->type->matrix);
}

static void check_scalar_op(wgsl_checker *checker, wgsl_expression *call) {
    if (call->template.count || call->operands.count != 2) refuse_form(checker, call, "(matrix, value)");
    call->type = call->operands.items[0]->type;
    coerce_scalar(checker, call->operands.items[1], require_matrix(checker, call->operands.items[0], call->type));
}

// Loads and stores

static bool resolve_majorness(wgsl_checker *checker, const wgsl_expression *word) {
    bool is_column_major = strcmp(wgsl_enumerant(word), "col_major") == 0;
    if (is_column_major || strcmp(wgsl_enumerant(word), "row_major") == 0) return is_column_major;
    wgsl_fail(checker->module, wgsl_start(word), "this is not a majorness. Fix: write row_major or col_major%s.",
              word->declaration ? ", and let no declaration hide that name" : "");
}

static void check_array(wgsl_checker *checker, wgsl_matrix_access access, ir_matrix matrix) {
    wgsl_module *module = checker->module;
    const wgsl_type *pointer = access.pointer->type;
    wgsl_position at = wgsl_start(access.pointer);
    const wgsl_type *element =
        pointer->kind == TYPE_POINTER && pointer->element->kind == TYPE_ARRAY ? pointer->element->element : NULL;
    if (!element || element->kind > TYPE_VECTOR || element->holds & HOLDS_BOOL ||
        (pointer->space != SPACE_STORAGE && pointer->space != SPACE_WORKGROUP))
        wgsl_fail(module, at,
                  "a subgroup matrix cannot lie in %s. Fix: give the address of an array of numbers or of "
                  "vectors, in storage or workgroup memory.",
                  SPELL(checker, pointer));
    if (access.stored && !(pointer->access & ACCESS_WRITE))
        wgsl_fail(module, at, "this array is read-only. Fix: declare it as var<storage, read_write>.");
    const wgsl_type *component = wgsl_scalar(module, matrix.scalar);
    if (!ir_array_takes_matrices(wgsl_layout(module, wgsl_array(module, element, 1), at), matrix.scalar))
        wgsl_fail(module, at,
                  "an element of this array, %s, is smaller than one of the matrix. Fix: use an array of %s.",
                  SPELL(checker, element), component->name);
    if (access.is_column_major && element != component &&
        (ir_scalars[matrix.scalar].size > 1 || element != wgsl_widened(module, component)))
        wgsl_fail(module, at,
                  "with a bool for its majorness, a matrix of %s cannot lie in an array of %s. Fix: put "
                  "row_major or col_major in the template list instead, and count the offset and the stride in the "
                  "array's elements.",
                  component->name, SPELL(checker, element));
    wgsl_note_access(checker, access.pointer, access.stored ? ACCESS_WRITE : ACCESS_READ);
}

static void check_count(wgsl_checker *checker, wgsl_expression *operand, const char *what) {
    if (has_older_forms(checker) && operand->type == wgsl_scalar(checker->module, PLAIT_I32)) return;
    wgsl_coerce(checker, operand, wgsl_scalar(checker->module, PLAIT_U32), what);
}

static void check_access(wgsl_checker *checker, wgsl_expression *call) {
    wgsl_module *module = checker->module;
    uint32_t loads = call->builtin->op == IR_MATRIX_LOAD, is_older = call->template.count == loads;
    if (call->template.count + is_older != loads + 1 || call->operands.count != 4 - loads + is_older)
        refuse_form(checker, call,
                    loads ? "<T, row_major>(&array, offset, stride)" : "<row_major>(&array, offset, matrix, stride)");
    wgsl_matrix_access access = wgsl_matrix_operands(call);
    if (is_older && !has_older_forms(checker))
        wgsl_fail(module, wgsl_start(access.is_column_major),
                  "a bool for the majorness is Chromium's older form. Fix: end the template list with row_major or "
                  "col_major instead, or write 'enable chromium_experimental_subgroup_matrix;'.");
    if (is_older) wgsl_coerce(checker, access.is_column_major, wgsl_scalar(module, PLAIT_BOOL), "the majorness");
    if (is_older && access.is_column_major->phase == PHASE_RUNTIME)
        wgsl_fail(module, wgsl_start(access.is_column_major),
                  "the majorness must be a constant or depend on overrides alone. Fix: write true for column-major, or "
                  "false.");
    if (!is_older) call->member = resolve_majorness(checker, call->template.items[loads]);
    call->type = loads ? wgsl_resolve_type(checker, call->template.items[0]) : NULL;
    check_array(checker, access,
                loads ? require_matrix(checker, call->template.items[0], call->type)
                      : require_matrix(checker, access.stored, access.stored->type));
    check_count(checker, access.offset, "the offset");
    check_count(checker, access.stride, "the stride");
}

// Products

// Chromium's older form names only the result's component.
static const wgsl_type *resolve_result(wgsl_checker *checker, const wgsl_expression *name, ir_matrix shape) {
    const wgsl_type *named = wgsl_resolve_type(checker, name);
    if (named->kind != TYPE_SCALAR || !has_older_forms(checker)) return named;
    shape.scalar = wgsl_resolve_matrix_component(checker, name);
    return wgsl_subgroup_matrix(checker->module, shape);
}

static void check_multiply(wgsl_checker *checker, wgsl_expression *call) {
    wgsl_expression *const *operands = call->operands.items;
    bool accumulates = strcmp(call->builtin->name, "subgroupMatrixMultiplyAccumulate") == 0;
    if (call->operands.count != 2U + accumulates || call->template.count > 1 || !(call->template.count || accumulates))
        refuse_form(checker, call,
                    accumulates ? "(left, right, sum)" : "<subgroup_matrix_result<f32, 16, 16>>(left, right)");
    ir_matrix left = require_matrix(checker, operands[0], operands[0]->type);
    ir_matrix right = require_matrix(checker, operands[1], operands[1]->type);
    if (left.role != IR_MATRIX_LEFT || right.role != IR_MATRIX_RIGHT || left.scalar != right.scalar ||
        left.columns != right.rows)
        wgsl_fail(checker->module, call->at,
                  "%s cannot be multiplied by %s. Fix: give a subgroup_matrix_left<T, K, M> and a "
                  "subgroup_matrix_right<T, N, K>.",
                  SPELL(checker, operands[0]->type), SPELL(checker, operands[1]->type));
    ir_matrix shape = {IR_MATRIX_RESULT, .rows = left.rows, .columns = right.columns};
    const wgsl_expression *source = call->template.count ? call->template.items[0] : operands[2];
    call->type = call->template.count ? resolve_result(checker, source, shape) : source->type;
    shape.scalar = require_matrix(checker, source, call->type).scalar;
    if (call->type != wgsl_subgroup_matrix(checker->module, shape))
        wgsl_fail(checker->module, wgsl_start(source), "this product's result cannot be %s. Fix: make it %s.",
                  SPELL(checker, call->type), ir_spell_matrix(checker->module->arena, shape));
    if (accumulates) wgsl_coerce(checker, operands[2], call->type, "the sum");
}

void wgsl_check_matrix_call(wgsl_checker *checker, wgsl_expression *node) {
    wgsl_need_matrices(checker->module, node->at);
    switch (node->builtin->op) {
    case IR_MATRIX_FILL: check_fill(checker, node); break;
    case IR_MATRIX_COMBINE: check_scalar_op(checker, node); break;
    case IR_MATRIX_MULTIPLY: check_multiply(checker, node); break;
    default: check_access(checker, node);
    }
}
