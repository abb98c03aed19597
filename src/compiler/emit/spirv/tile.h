// The part of an array that a subgroup matrix is loaded from or stored to, and the access to one element of it, with
// its bounds check. Emulated matrices move that way, and so do cooperative ones that Vulkan could not move whole.
#ifndef PLAIT_COMPILER_EMIT_SPIRV_TILE_H
#define PLAIT_COMPILER_EMIT_SPIRV_TILE_H

#include "compiler/emit/spirv/memory.h"

typedef struct spirv_tile {
    ir_matrix_form form;
    spirv_place start;
    uint32_t element_bytes; // of the matrix
    uint64_t item_bytes;    // of the array
    spirv_id stride;        // a u32, in the array's items
    spirv_id room;          // a u32: the items from the start to the array's end, or 0 unless the condition holds
} spirv_tile;

spirv_tile spirv_tile_of(spirv_writer *writer, const ir_inst *access);
// `row` and `column` are u32, and an element's bits are zero-extended to one.
spirv_id spirv_load_element(spirv_writer *writer, const spirv_tile *tile, spirv_id row, spirv_id column);
void spirv_store_element(spirv_writer *writer, const spirv_tile *tile, spirv_id row, spirv_id column, spirv_id bits);

// Between the words of a fragment and the bits of its elements, `count` of them.
void spirv_split_words(spirv_writer *writer, plait_scalar scalar, ir_value *const *words, uint32_t count,
                       spirv_id *out_elements);
void spirv_define_words(spirv_writer *writer, plait_scalar scalar, const ir_value *words, uint32_t count,
                        const spirv_id *elements);

// emulated_matrix.c
void spirv_emulate_matrix_access(spirv_writer *writer, const ir_inst *access);
void spirv_emulate_matrix_multiply(spirv_writer *writer, const ir_inst *multiply);

#endif
