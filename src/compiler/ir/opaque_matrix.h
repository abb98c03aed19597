// Subgroup matrices as the front ends make them, before anything says which lane holds what. A whole matrix is one
// value of type IR_OPAQUE, which private variables hold, load and store as they do a scalar. No construct or call
// passes one.
//
//     matrix_fill    (scalar) -> matrix          `immediate` is the matrix's bits, and the scalar has its widened type
//     matrix_combine (matrix, matrix) -> matrix  element by element, by the op in `immediate`: add, sub or mul
//
// The three ops of matrix.h take and give such a value in place of each fragment. passes/matrices.h replaces all this
// before any other pass or analysis sees the kernel.
#ifndef PLAIT_COMPILER_IR_OPAQUE_MATRIX_H
#define PLAIT_COMPILER_IR_OPAQUE_MATRIX_H

#include "compiler/ir/build.h"
#include "compiler/ir/matrix.h"
#include "plait/device.h"

static inline uint32_t ir_matrix_bits(ir_matrix matrix) {
    return matrix.role | matrix.scalar << 8 | matrix.rows << 16 | (uint32_t)matrix.columns << 24;
}

static inline ir_matrix ir_matrix_of_bits(uint32_t bits) {
    return (ir_matrix){(uint8_t)bits, (uint8_t)(bits >> 8), (uint8_t)(bits >> 16), (uint8_t)(bits >> 24)};
}

// A scalar type of IR_OPAQUE. Its `stride`, which no other scalar has, holds the matrix's bits.
const plait_type *ir_type_opaque_matrix(struct arena *arena, ir_matrix matrix);

static inline ir_matrix ir_matrix_of_type(const plait_type *type) {
    return ir_matrix_of_bits((uint32_t)type->stride);
}

static inline bool ir_is_matrix_component(plait_scalar scalar) {
    return (unsigned)scalar < IR_SCALAR_COUNT && scalar > PLAIT_BOOL && ir_scalars[scalar].size <= sizeof(uint32_t);
}

// Whether memory of this type can hold matrices of that component, as bytes.
bool ir_array_takes_matrices(const plait_type *array, plait_scalar component);

// A fill rounds a float to the matrix's component, and clamps an integer to its range.
ir_value *ir_matrix_fill(ir_builder *builder, ir_matrix matrix, ir_value *scalar);
ir_value *ir_matrix_combine(ir_builder *builder, ir_op op, ir_value *x, ir_value *y);
ir_value *ir_matrix_multiply(ir_builder *builder, ir_matrix_product product, ir_value *const operands[3]);
// A store of `stored`, or with NULL a load, whose result it returns. `start` is an element of an array.
ir_value *ir_matrix_access(ir_builder *builder, ir_ref start, ir_matrix_form form, ir_value *stride, ir_value *stored);

static inline ir_matrix_product ir_matrix_product_listed(const plait_matrix_product *listed) {
    return (ir_matrix_product){listed->component, listed->result, listed->m, listed->n, listed->k};
}

enum { IR_PORTABLE_PRODUCT_COUNT = 20 };

// The products that every device takes.
const plait_matrix_product *ir_portable_products(size_t *out_count);

// As WGSL has it: "subgroup_matrix_left<f16, 16, 8>", with the columns first.
const char *ir_spell_matrix(struct arena *arena, ir_matrix matrix);
// "f16 into f32 at 16x16x16, 8x8x8; i8 into i32 at 16x16x32 (m x n x k)".
const char *ir_spell_products(struct arena *arena, const plait_matrix_product *products, size_t count);
const char *ir_spell_portable_products(struct arena *arena);

#endif
