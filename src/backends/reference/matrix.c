// Subgroup matrices by plain loops. A matrix's words, in row-major order, are dealt to the lanes in turn.
#include "backends/reference/matrix.h"

#include <math.h>

#include "compiler/ir/evaluate.h"

enum { MAX_ELEMENTS = 32 * 32 }; // no portable product has a larger matrix

// A whole matrix, row by row, as memory would hold it.
typedef struct dense {
    ir_matrix matrix;
    uint32_t words[MAX_ELEMENTS];
} dense;

static unsigned char *element_at(dense *whole, uint32_t row, uint32_t column) {
    return (unsigned char *)whole->words +
           (size_t)(row * whole->matrix.columns + column) * ir_scalars[whole->matrix.scalar].size;
}

static void begin_dense(dense *whole, ir_matrix matrix) {
    INVARIANT(matrix.rows * matrix.columns <= MAX_ELEMENTS);
    whole->matrix = matrix;
    memset(whole->words, 0, ir_fragment_words(matrix) * sizeof(uint32_t[IR_SUBGROUP_LANES]));
}

// Returns the operand after the fragment's last.
static ir_value **gather(dense *whole, ir_matrix matrix, const reference_invocation *lanes, uint32_t active,
                         ir_value **words) {
    begin_dense(whole, matrix);
    for (uint32_t i = 0; i < ir_fragment_words(matrix); i++) {
        FOR_EACH_LANE(lane, active) {
            whole->words[i * IR_SUBGROUP_LANES + lane] = (uint32_t)value_of(&lanes[lane], words[i]);
        }
    }
    return words + ir_fragment_words(matrix);
}

// The bits of an element's widened value.
static uint32_t widen(const void *element, plait_scalar scalar) {
    uint32_t bits = 0;
    memcpy(&bits, element, ir_scalars[scalar].size);
    switch (scalar) {
    case PLAIT_F16: return (uint32_t)ir_half_to_f32_bits(bits);
    case PLAIT_BF16: return bits << 16;
    case PLAIT_I8: return (bits ^ 0x80) - 0x80;
    default: return bits;
    }
}

static uint64_t multiply_add(plait_scalar type, uint64_t x, uint64_t y, uint64_t sum) {
    return type == PLAIT_F32 ? ir_evaluate(IR_FMA, type, type, (uint64_t[]){x, y, sum}) : (uint32_t)(x * y + sum);
}

// Each sum starts as the addend, takes one fma for each k in rising order, and is rounded to an f16 only at the end.
static void multiply(const ir_inst *inst, const reference_invocation *lanes, uint32_t active, dense *result) {
    ir_matrix_product product = ir_matrix_product_of(inst);
    dense left, right;
    ir_value **next = gather(&left, ir_matrix_operand(product, IR_MATRIX_LEFT), lanes, active, inst->operands);
    next = gather(&right, ir_matrix_operand(product, IR_MATRIX_RIGHT), lanes, active, next);
    gather(result, ir_matrix_operand(product, IR_MATRIX_RESULT), lanes, active, next);
    for (uint32_t m = 0; m < product.m; m++) {
        for (uint32_t n = 0; n < product.n; n++) {
            uint64_t sum = widen(element_at(result, m, n), product.result);
            for (uint32_t k = 0; k < product.k; k++)
                sum = multiply_add(ir_scalar_widened(product.result), widen(element_at(&left, m, k), product.component),
                                   widen(element_at(&right, k, n), product.component), sum);
            if (product.result == PLAIT_F16) sum = ir_evaluate(IR_PACK_HALF, PLAIT_F32, PLAIT_U32, &sum);
            memcpy(element_at(result, m, n), &sum, ir_scalars[product.result].size);
        }
    }
}

// With no room where the path is out of range.
static reference_tile locate_tile(const reference_workgroup *group, const reference_invocation *self,
                                  const ir_inst *access) {
    reference_tile tile = {0};
    tile.start = reference_locate(group, self, access, &tile.offset);
    if (!tile.start) return tile;
    const plait_type *array = ir_matrix_array(access);
    uint64_t length = array->count ? array->count : reference_length(group, access->variable);
    tile.stride = value_of(self, ir_access_data(access)[IR_MATRIX_STRIDE]) * array->stride;
    tile.room = (length - value_of(self, ir_access_path(access)[access->immediate - 1])) * array->stride;
    return tile;
}

// Where the element of that number lies in the tile; NULL if that is out of range, or its lane is not active.
static unsigned char *locate_element(const reference_tile *tile, ir_matrix_form form, uint32_t number,
                                     uint32_t active) {
    uint64_t size = ir_scalars[form.matrix.scalar].size, row = number / form.matrix.columns,
             column = number % form.matrix.columns;
    uint64_t offset = form.is_column_major ? column * tile->stride + row * size : row * tile->stride + column * size;
    return offset < tile->room && active >> (number * size / sizeof(uint32_t) % IR_SUBGROUP_LANES) & 1
               ? tile->start + offset
               : NULL;
}

static void move(const reference_workgroup *group, const ir_inst *access, const reference_invocation *lanes,
                 uint32_t active, dense *whole) {
    ir_matrix_form form = ir_matrix_form_of(access);
    size_t size = ir_scalars[form.matrix.scalar].size;
    bool stores = access->op == IR_MATRIX_STORE;
    if (stores) gather(whole, form.matrix, lanes, active, ir_access_data(access) + IR_MATRIX_WORDS);
    if (!stores) begin_dense(whole, form.matrix);
    reference_tile tile = locate_tile(group, &lanes[__builtin_ctz(active)], access);
    tile.is_unchanged = stores;
    for (uint32_t i = 0; i < form.matrix.rows * form.matrix.columns; i++) {
        unsigned char *held = (unsigned char *)whole->words + i * size,
                      *stored = locate_element(&tile, form, i, active);
        if (!stored) continue;
        tile.is_unchanged &= memcmp(held, stored, size) == 0;
        memcpy(stores ? stored : held, stores ? held : stored, size);
    }
    if (tile.start) REFERENCE_NOTIFY(group, on_matrix_access, &lanes[__builtin_ctz(active)], &tile);
}

void reference_run_matrix_op(const reference_workgroup *group, const reference_invocation *lanes, uint32_t active) {
    const ir_inst *inst = lanes[__builtin_ctz(active)].last;
    dense whole;
    REFERENCE_NOTIFY(group, on_matrix_op, lanes, active);
    if (inst->op == IR_MATRIX_MULTIPLY) multiply(inst, lanes, active, &whole);
    if (inst->op != IR_MATRIX_MULTIPLY) move(group, inst, lanes, active, &whole);
    FOR_EACH_LANE(lane, inst->result_count ? active : 0) {
        for (uint32_t i = 0; i < inst->result_count; i++)
            set_result(&lanes[lane], inst, i, whole.words[i * IR_SUBGROUP_LANES + lane]);
        REFERENCE_NOTIFY(group, on_instruction, &lanes[lane], inst);
    }
}

bool reference_fragment_has_nan(const reference_invocation *lane, const ir_inst *inst) {
    plait_scalar scalar = ir_matrix_moved(inst).scalar;
    for (uint32_t i = 0; ir_scalar_widened(scalar) == PLAIT_F32 && i < inst->result_count; i++) {
        uint64_t word = value_of(lane, &inst->results[i]);
        for (uint32_t at = 0; at < sizeof(uint32_t); at += ir_scalars[scalar].size)
            if (isnan(ir_bits_to_float(PLAIT_F32, widen((const char *)&word + at, scalar)))) return true;
    }
    return false;
}
