// What the files of the WGSL emitter share. wgsl.c writes the module, memory.c declares its arrays, and flow.c writes
// the body, calling the other files for each kind of instruction.
//
// No name in the text comes from the user's kernel. Values are v1, v2..., variables m0, m1..., and the arguments
// `given`.
#ifndef PLAIT_COMPILER_EMIT_WGSL_WRITER_H
#define PLAIT_COMPILER_EMIT_WGSL_WRITER_H

#include "base/map.h"
#include "compiler/emit/wgsl/wgsl.h"
#include "compiler/ir/walk.h"

// The array that holds a variable.
typedef struct wgsl_array {
    const ir_variable *owner;      // NULL if nothing touches it
    uint32_t widest;               // words that one access may move at once
    uint32_t strides;              // in bytes, of every index that varies, or-ed together
    uint32_t width;                // words in an element: 1, 2 or 4
    bool by_bytes;                 // an access may start at any byte of a word, so indices count bytes
    bool atomic, is_signed;        // its elements are atomics, of i32
    bool adds_floats;              // atomically
    bool needs_integers;           // an access is not one that an atomic<f32> allows
    bool is_float;                 // its elements are atomic<f32>
    bool by_value;                 // it is not an array at all, but lies among the arguments
    uint32_t first_word;           // of those, where it is by value and has an index that varies
    const ir_inst *redundant_zero; // an IR_ZERO before any other access, when the array is still as it was declared
} wgsl_array;

typedef struct wgsl_writer {
    const ir_kernel *kernel;
    const ir_signature *signature;
    const uint8_t *placements;
    wgsl_interface *interface;
    struct arena *arena, *scratch; // for the interface, and for all else
    text out;                      // the function being written
    text module;                   // what stands beside it
    uint32_t indent;
    bool has_loops;
    bool needs_zeros;       // in workgroup memory, at the start
    bool indexes_arguments; // by an index that varies, so they are an array and not a struct

    wgsl_array *arrays;   // by variable index
    uint16_t *word_after; // by word of the ir_arguments: one past its index among the shader's words, or 0
    map matrix_functions; // the names of those that the module has
    bool *hidden;         // by value id: the driver must not see how it was computed

    const wgsl_options *options;
    bool has_wrappers;          // jumps leave by wrapper loops; see lavapipe.h
    bool is_deep;               // it takes several functions, so its values are private variables
    struct wgsl_scope *scope;   // the innermost
    struct wgsl_scope **scopes; // by construct id
} wgsl_writer;

// flow.c

// One line at the current indentation, which follows the braces at its ends.
PRINTF_LIKE(2) void wgsl_line(wgsl_writer *writer, const char *format, ...);
// A name that the rest of the region can read; and one that it can also assign, which starts at zero.
void wgsl_let(wgsl_writer *writer, const char *name, const char *type, const char *value);
void wgsl_var(wgsl_writer *writer, const char *name, const char *type);
void wgsl_define(wgsl_writer *writer, const ir_value *value, const char *expression);
bool wgsl_nests_deeply(const ir_kernel *kernel, bool has_wrappers);
void wgsl_write_body(wgsl_writer *writer);

// expression.c: pieces of text, in the scratch arena.

const char *wgsl_constant(wgsl_writer *writer, plait_scalar type, uint64_t bits);
const char *wgsl_value(wgsl_writer *writer, const ir_value *value);
const char *wgsl_expression(wgsl_writer *writer, const ir_inst *pure);
void wgsl_write_subgroup_call(wgsl_writer *writer, const ir_inst *call);
void wgsl_write_subgroup_barrier(wgsl_writer *writer);
// An optimisation barrier: the same float, passed through an integer op that no driver can remove or see through.
const char *wgsl_hide(wgsl_writer *writer, plait_scalar type, const char *expression);

// rounding.c

bool *wgsl_find_hidden_values(struct arena *arena, const ir_kernel *kernel);

// memory.c

const char *wgsl_argument(wgsl_writer *writer, size_t offset, uint32_t shift);
const char *wgsl_opaque_zero(wgsl_writer *writer); // a u32 that no compiler knows to be 0
const char *wgsl_length(wgsl_writer *writer, const ir_variable *variable);
// The first comes before any other call here. The second declares the arrays, and zeroes those of the workgroup.
void wgsl_choose_arrays(wgsl_writer *writer);
void wgsl_write_arrays(wgsl_writer *writer);
// The array that an access touches, and a word of it: `index` elements and `word` words from its start.
wgsl_array *wgsl_array_of(const wgsl_writer *writer, const ir_variable *variable);
// An index that `may_stray` out of range then reaches some other word of the array.
const char *wgsl_word_at(wgsl_writer *writer, const wgsl_array *array, const char *index, uint64_t word,
                         bool may_stray);
const char *wgsl_element_at(wgsl_writer *writer, const wgsl_array *array, const char *index, uint64_t word,
                            bool may_stray);
// In elements or in bytes, or NULL for a variable that starts its array.
const char *wgsl_start_of(wgsl_writer *writer, const ir_variable *variable);

// access.c

// The low word of a value's bits, or with `which` 1 the high one.
const char *wgsl_word_of(wgsl_writer *writer, const ir_value *value, uint32_t which);
void wgsl_write_access(wgsl_writer *writer, const ir_inst *access);

// matrix.c

void wgsl_write_matrix_op(wgsl_writer *writer, const ir_inst *inst);

#endif
