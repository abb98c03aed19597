// Assembles a SPIR-V module: its sections, its ids, and its types and constants, each of which is declared once. It
// knows nothing of the IR's instructions. Integers have no sign here, since SPIR-V's instructions carry it.
#ifndef PLAIT_COMPILER_EMIT_SPIRV_MODULE_H
#define PLAIT_COMPILER_EMIT_SPIRV_MODULE_H

#include "base/map.h"
#include "compiler/emit/spirv/numbers.h"
#include "compiler/ir/ir.h"

typedef uint32_t spirv_id; // 0 stands for none
typedef LIST(uint32_t) spirv_words;

// In the order of the file.
typedef enum spirv_section {
    SPIRV_CAPABILITIES,
    SPIRV_EXTENSIONS,
    SPIRV_HEAD, // the imports, the memory model and the entry point
    SPIRV_MODES,
    SPIRV_DEBUG,
    SPIRV_DECORATIONS,
    SPIRV_GLOBALS,
    SPIRV_FUNCTIONS,
    SPIRV_SECTION_COUNT,
} spirv_section;

typedef struct spirv_module {
    struct arena *arena;
    spirv_words sections[SPIRV_SECTION_COUNT];
    map declared;          // ids, by their instruction's words
    spirv_words interface; // the global variables, which the entry point must list
    spirv_id bound, glsl, entry, scalars[IR_SCALAR_COUNT];

    // The function that is being written. Its prologue defines values that all of its body may use.
    spirv_id function;
    spirv_words locals, prologue, body;
    spirv_words *code; // one of the last two
    spirv_id block;    // the label of the body's current one
    spirv_id file;     // of the source, or 0 if it has none
    uint32_t line, stated_line;
} spirv_module;

// An instruction's operands, as two arguments: the words and their count.
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

void spirv_begin_module(spirv_module *module, struct arena *arena, const char *file);
// The finished file, in `out`'s arena.
void spirv_end_module(spirv_module *module, text *out);

spirv_id spirv_new_id(spirv_module *module);
void spirv_put(spirv_module *module, spirv_section section, uint32_t op, const uint32_t *operands, size_t count);
// These two may be repeated. `extension` may be NULL, and a mode's `operand` 0 for none.
void spirv_require(spirv_module *module, uint32_t capability, const char *extension);
void spirv_set_mode(spirv_module *module, uint32_t mode, uint32_t operand, const char *extension);

// Types and constants

// Where the same has been declared, these give that. `type` is 0 for a type's own declaration.
spirv_id spirv_declare(spirv_module *module, uint32_t op, spirv_id type, const uint32_t *operands, size_t count);
spirv_id spirv_scalar(spirv_module *module, plait_scalar scalar); // of a value of the IR
spirv_id spirv_unsigned(spirv_module *module, uint32_t bytes);
spirv_id spirv_half(spirv_module *module);
spirv_id spirv_vector(spirv_module *module, spirv_id scalar, uint32_t count); // `scalar` itself for a count of 1
spirv_id spirv_array(spirv_module *module, spirv_id element, uint32_t count); // with no layout
spirv_id spirv_pointer(spirv_module *module, uint32_t storage_class, spirv_id type);
spirv_id spirv_constant(spirv_module *module, plait_scalar scalar, uint64_t bits);
spirv_id spirv_u32(spirv_module *module, uint32_t number);
spirv_id spirv_zero(spirv_module *module, spirv_id type);

// With StorageClassFunction it belongs to the current function.
spirv_id spirv_variable(spirv_module *module, uint32_t storage_class, spirv_id type);

// Code

// A function has no parameters and no result.
void spirv_begin_function(spirv_module *module, spirv_id function);
void spirv_end_function(spirv_module *module);
void spirv_begin_block(spirv_module *module, spirv_id label);

// An instruction with no result, and one with.
void spirv_do(spirv_module *module, uint32_t op, const uint32_t *operands, size_t count);
spirv_id spirv_value(spirv_module *module, uint32_t op, spirv_id type, const uint32_t *operands, size_t count);
spirv_id spirv_glsl(spirv_module *module, uint32_t function, spirv_id type, const uint32_t *operands, size_t count);
// Forbids the driver to fuse or regroup the instruction that gave the float, and returns it.
spirv_id spirv_exact(spirv_module *module, spirv_id value);

spirv_id spirv_unary(spirv_module *module, uint32_t op, plait_scalar result, spirv_id x);
spirv_id spirv_binary(spirv_module *module, uint32_t op, plait_scalar result, spirv_id x, spirv_id y);
// `x` itself where the op would leave it as it is.
spirv_id spirv_with_u32(spirv_module *module, uint32_t op, spirv_id x, uint32_t y);
// Of u32, where an id of 0 counts as the number 0.
spirv_id spirv_add(spirv_module *module, spirv_id x, spirv_id y);
spirv_id spirv_select(spirv_module *module, plait_scalar result, spirv_id condition, spirv_id x, spirv_id y);

// An if, with or without an else, whose arms end at their ends. With a condition of 0 there is only the first arm.
typedef struct spirv_if {
    spirv_id merge;   // a label
    spirv_id ends[2]; // the block from which each arm leaves
    size_t second;    // where the body names the second arm's label
} spirv_if;

spirv_if spirv_begin_if(spirv_module *module, spirv_id condition);
void spirv_begin_else(spirv_module *module, spirv_if *branch);
void spirv_end_if(spirv_module *module, spirv_if *branch);
// Straight after that: the value of whichever arm ran.
spirv_id spirv_join(spirv_module *module, const spirv_if *branch, spirv_id type, spirv_id first, spirv_id second);

// A loop with one u32 or u64 that it carries round.
typedef struct spirv_loop {
    spirv_id header, latch, merge, variable, carried;
} spirv_loop;

spirv_loop spirv_begin_loop(spirv_module *module, spirv_id type, spirv_id start);
// The body runs again, with `next`, if the condition holds.
void spirv_end_loop(spirv_module *module, const spirv_loop *loop, spirv_id next, spirv_id repeats);

// Calls `write` with each u32 below `count`: as constants if it `unrolls`, or else once, in a loop.
typedef void spirv_step(void *context, spirv_id index);
void spirv_repeat(spirv_module *module, uint32_t count, bool unrolls, spirv_step *write, void *context);

#endif
