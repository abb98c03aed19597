// The SPIR-V emitter's view of memory: bytes, which move as unsigned integers.
//
// A binding or a table is reached by its device address. Workgroup and private memory have no addresses in SPIR-V, only
// arrays of one type. So such a variable is split into a structure of arrays, with one for each *leaf*: each scalar or
// vector among the members of its structs, in all the elements of the arrays around it.
//
//     var<workgroup> tile: array<array<Body, 8>, 4>;    ->    positions: array<vec4u, 32>; masses: array<u32, 32>
#ifndef PLAIT_COMPILER_EMIT_SPIRV_MEMORY_H
#define PLAIT_COMPILER_EMIT_SPIRV_MEMORY_H

#include "compiler/emit/spirv/writer.h"

enum { SPIRV_MATRIX_ALIGNMENT = 16 }; // the most that a cooperative matrix needs, in bytes

typedef struct spirv_leaf {
    uint64_t offset;        // of its first element in the variable, which tells it from the other leaves
    uint32_t count;         // of its elements
    uint32_t element_bytes; // from one to the next
    uint32_t scalar_bytes;
    bool has_narrow_stores;    // of less than whole words
    bool has_quads;            // some accesses to four of its scalars are merged
    bool has_checked_atomics;  // the index of some atomic may be out of range
    bool has_matrices;         // subgroup matrices are loaded from it or stored to it
    bool has_smaller_elements; // one of those has elements that are smaller than the leaf's scalars

    // The array's items are cells: vectors of `width` integers, each of `unit` bytes.
    uint32_t unit, width, cell_count, storage_class;
    spirv_id variable;
    bool has_spare_cell;   // after the others, for an atomic that is out of range
    uint32_t interleaving; // of private memory that lies in workgroup memory: the invocations. Otherwise 0
} spirv_leaf;

typedef struct spirv_variable_state {
    LIST(spirv_leaf *) leaves;
    map by_offset;
    bool is_touched; // an access to it has been written
    // 1 more than the id of its first matrix store, or of the outermost loop around that; 0 if it has none.
    uint32_t matrix_stores_start;
} spirv_variable_state;

typedef enum spirv_place_kind {
    SPIRV_AT_ADDRESS,
    SPIRV_IN_LEAF,
    SPIRV_IN_ARGUMENTS,      // at a constant offset
    SPIRV_IN_PUSH_CONSTANTS, // at one that varies
} spirv_place_kind;

// Where some bytes lie: at the sum of the four offsets below, of which any id may be 0.
typedef struct spirv_place {
    spirv_place_kind kind;
    const spirv_leaf *leaf;
    spirv_id address; // a u64
    spirv_id element; // a u32, in the leaf's elements
    spirv_id bytes;   // a u32; 0 at an address
    int64_t constant; // in bytes
    uint32_t align;   // of the sum
    bool is_read_only;
    bool is_ordered; // a barrier may order it against other invocations' accesses
} spirv_place;

static inline spirv_place spirv_read_only_place(spirv_id address, uint32_t align) {
    return (spirv_place){SPIRV_AT_ADDRESS, .address = address, .align = align, .is_read_only = true};
}

// variables.c

// Finds and declares the leaves. It follows spirv_plan_matrices(), whose plan it may drop.
void spirv_declare_variables(spirv_writer *writer);
// At the entry point's start. Workgroup memory is followed by a barrier.
void spirv_zero_variables(spirv_writer *writer, ir_space space);
void spirv_zero_part(spirv_writer *writer, const ir_inst *zero);
spirv_place spirv_place_in_leaf(spirv_writer *writer, const ir_inst *access);

// place.c

// Where an access's path ends, which may be anywhere unless its condition holds.
spirv_place spirv_place_of(spirv_writer *writer, const ir_inst *access);

// memory.c

// A struct with the Block decoration and one member, which is how Vulkan wants memory with a layout to start.
spirv_id spirv_block(spirv_module *module, spirv_id member);
spirv_id spirv_address_of(spirv_writer *writer, const spirv_place *place);
// The place's offset in a leaf or in the push constants, in units of that many bytes, rounded down.
spirv_id spirv_index_of(spirv_writer *writer, const spirv_place *place, uint32_t unit);
spirv_id spirv_cell_type(spirv_module *module, const spirv_leaf *leaf);
spirv_id spirv_cell_pointer(spirv_writer *writer, const spirv_leaf *leaf, spirv_id cell);
// To a value of `type` at an address, or if that is an array's element type and `stride` is not 0, to its first.
spirv_id spirv_pointer_at(spirv_writer *writer, const spirv_place *place, spirv_id type, uint32_t stride);
// To an unsigned integer of 4 or 8 bytes.
spirv_id spirv_pointer_to(spirv_writer *writer, const spirv_place *place, uint32_t size);
spirv_id spirv_atomic_scope(spirv_writer *writer, const spirv_place *place);
// Appends the operands that say how a load or a store is aligned and ordered, and returns their count.
uint32_t spirv_memory_operands(const spirv_place *place, uint32_t *out_operands);

// Both move up to four neighbouring integers of `size` bytes. Each is a u64 if that is 8, and otherwise a u32.
void spirv_load(spirv_writer *writer, const spirv_place *place, uint32_t size, uint32_t count, spirv_id *out_values);
void spirv_store(spirv_writer *writer, const spirv_place *place, uint32_t size, uint32_t count, const spirv_id *values);

#endif
