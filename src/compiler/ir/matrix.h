// The ops on subgroup matrices, as passes and emitters see them. A matrix is spread over the 32 lanes of a subgroup,
// and each lane's share, its fragment, is a few consecutive operands or results: its words. A word is one element of 32
// bits, or a u32 that packs two or four narrow ones. Which element lies where is each back end's own choice, the same
// for all matrices of one type. So only these ops may tell elements apart, and anything else treats all alike.
//
//     matrix_load     (condition, path..., form, stride) -> words
//     matrix_store    (condition, path..., form, stride, words...)
//     matrix_multiply (left's words..., right's words..., addend's words...) -> words
//
// The path of a load or a store ends on the element of an array where the matrix starts. That is a scalar or a vector,
// no smaller than an element of the matrix, and its bytes are reinterpreted. `form` is a constant, an ir_matrix_form.
// `stride` is a u32: the array's elements from one row to the next, or from one column. No sum of these wraps. An
// element of the matrix that lies past the array's end loads zero and stores nothing, and so do all where the condition
// is false or the path is out of range.
//
// For a target that emulates matrices, which only the WGSL emitter serves, fewer lanes may hold one. Each then has more
// words, and their count tells how many lanes there are.
//
// All lanes of a subgroup must make an op together, with the same path and stride. Otherwise its results are
// undefined, but it touches nothing outside the array.
#ifndef PLAIT_COMPILER_IR_MATRIX_H
#define PLAIT_COMPILER_IR_MATRIX_H

#include <string.h>

#include "compiler/ir/ir.h"

typedef enum ir_matrix_role { IR_MATRIX_LEFT, IR_MATRIX_RIGHT, IR_MATRIX_RESULT } ir_matrix_role;

static inline const char *ir_matrix_role_name(ir_matrix_role role) {
    static const char *const names[] = {"left", "right", "result"};
    return names[role];
}

// Rows and columns are multiples of 8, and a fragment is at least one word.
typedef struct ir_matrix {
    uint8_t role;   // an ir_matrix_role
    uint8_t scalar; // a plait_scalar
    uint8_t rows, columns;
} ir_matrix;

// What a load or a store moves, and how that lies in memory.
typedef struct ir_matrix_form {
    ir_matrix matrix;
    bool is_column_major;
    bool fits; // it is proved that every element is in range wherever the condition holds
    uint8_t unused[2];
} ir_matrix_form;

// A product of m by k and k by n, which is the `immediate` of a matrix_multiply. A float's sums may be taken in any
// order, and with more precision than its type has. An integer's wrap.
typedef struct ir_matrix_product {
    uint8_t component : 4, result : 4; // plait_scalars: of the left and the right, and of the addend and the result
    uint8_t m, n, k;
} ir_matrix_product;

_Static_assert(sizeof(ir_matrix_form) == sizeof(uint64_t), "a form is the bits of a u64 constant");
_Static_assert(sizeof(ir_matrix_product) == sizeof(uint32_t), "a product is the bits of an `immediate`");

// The positions of a load's or a store's operands after its path.
enum { IR_MATRIX_FORM, IR_MATRIX_STRIDE, IR_MATRIX_WORDS };

static inline uint64_t ir_matrix_form_bits(ir_matrix_form form) {
    uint64_t bits;
    memcpy(&bits, &form, sizeof bits);
    return bits;
}

static inline ir_matrix_form ir_matrix_form_of(const ir_inst *access) {
    ir_matrix_form form;
    memcpy(&form, &ir_access_data(access)[IR_MATRIX_FORM]->bits, sizeof form);
    return form;
}

static inline uint32_t ir_matrix_product_bits(ir_matrix_product product) {
    uint32_t bits;
    memcpy(&bits, &product, sizeof bits);
    return bits;
}

static inline ir_matrix_product ir_matrix_product_of(const ir_inst *multiply) {
    ir_matrix_product product;
    memcpy(&product, &multiply->immediate, sizeof product);
    return product;
}

static inline ir_matrix ir_matrix_operand(ir_matrix_product product, ir_matrix_role role) {
    return (ir_matrix){role, role == IR_MATRIX_RESULT ? product.result : product.component,
                       role == IR_MATRIX_RIGHT ? product.k : product.m, role == IR_MATRIX_LEFT ? product.k : product.n};
}

// The matrix that one of these ops stores or gives.
static inline ir_matrix ir_matrix_moved(const ir_inst *inst) {
    return inst->op == IR_MATRIX_MULTIPLY ? ir_matrix_operand(ir_matrix_product_of(inst), IR_MATRIX_RESULT)
                                          : ir_matrix_form_of(inst).matrix;
}

// Of all lanes together.
static inline uint32_t ir_matrix_words(ir_matrix matrix) {
    return matrix.rows * matrix.columns * ir_scalar_width(matrix.scalar) / 32;
}

static inline uint32_t ir_fragment_words(ir_matrix matrix) {
    return ir_matrix_words(matrix) / IR_SUBGROUP_LANES;
}

// The words in the fragment that one of these ops stores or gives.
static inline uint32_t ir_words_moved(const ir_inst *inst) {
    return inst->op == IR_MATRIX_STORE ? inst->operand_count - 1 - inst->immediate - IR_MATRIX_WORDS
                                       : inst->result_count;
}

// The lanes that hold its matrices.
static inline uint32_t ir_matrix_lanes(const ir_inst *inst) {
    return ir_matrix_words(ir_matrix_moved(inst)) / ir_words_moved(inst);
}

// Memory holds a matrix as this many lines, which are its rows or its columns. Each is contiguous.
static inline uint32_t ir_matrix_lines(ir_matrix_form form) {
    return form.is_column_major ? form.matrix.columns : form.matrix.rows;
}

static inline uint32_t ir_matrix_line_bytes(ir_matrix_form form) {
    return (form.is_column_major ? form.matrix.rows : form.matrix.columns) * ir_scalars[form.matrix.scalar].size;
}

// The array that a load's or a store's matrix lies in.
static inline const plait_type *ir_matrix_array(const ir_inst *access) {
    const plait_type *type = access->variable->type;
    for (uint32_t i = 0; i + 1 < access->immediate; i++) type = ir_type_child(type, ir_access_path(access)[i]->bits);
    return type;
}

#endif
