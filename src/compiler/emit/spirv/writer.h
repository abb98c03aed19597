// What the files of the SPIR-V emitter share.
//
//     spirv.c       the passes, and the entry point
//     flow.c        functions and structured control flow
//     arithmetic.c  the pure ops, with half.c
//     subgroup.c    barriers and subgroup calls
//     access.c      loads, stores and atomics, which are written with memory.h
//     matrix.c      subgroup matrices, on the driver's cooperative ones or by emulated_matrix.c
//     inputs.c      ids, and the launch's arguments
#ifndef PLAIT_COMPILER_EMIT_SPIRV_WRITER_H
#define PLAIT_COMPILER_EMIT_SPIRV_WRITER_H

#include "compiler/emit/merge.h"
#include "compiler/emit/spirv/module.h"
#include "compiler/emit/spirv/spirv.h"
#include "compiler/ir/matrix.h"
#include "compiler/passes/uniformity.h"

// A cooperative matrix that a value is one word of.
typedef struct spirv_fragment {
    ir_matrix matrix; // all zero if there is none
    uint32_t word;
    spirv_id whole; // once it is defined
} spirv_fragment;

typedef struct spirv_writer {
    spirv_module module;
    struct arena *scratch;
    const ir_kernel *kernel;
    const ir_signature *signature;
    const compiler_target *target;
    ir_inst_list all;
    spirv_code_info *info;
    uint8_t *assumptions; // by slot, as in emitted.h; NULL where the code must serve every launch
    text tables;

    spirv_id *values;                   // by value id
    const merged_access *const *merged; // by instruction id
    spirv_fragment *fragments;          // by value id; NULL where matrices are emulated
    struct spirv_inputs *inputs;
    struct spirv_variable_state *variables; // by index

    bool is_flat;        // Vulkan's workgroup has one dimension
    bool is_in_loop;     // or in a function, which may be called again
    bool is_in_fallback; // see has_fallback in ir.h
    bool loop_branches;  // ir_loop_branches() of the innermost loop
} spirv_writer;

static inline bool spirv_has(const spirv_writer *writer, uint32_t features) {
    return (writer->target->spirv.features & features) == features;
}

static inline spirv_id spirv_id_of(spirv_writer *writer, const ir_value *value) {
    if (!ir_is_constant(value)) return writer->values[value->id];
    return spirv_constant(&writer->module, value->type, value->bits);
}

static inline void spirv_define(spirv_writer *writer, const ir_value *value, spirv_id id) {
    writer->values[value->id] = id;
}

static inline uint32_t spirv_invocations(const ir_kernel *kernel) {
    return kernel->workgroup_size[0] * kernel->workgroup_size[1] * kernel->workgroup_size[2];
}

static inline _Noreturn void spirv_refuse(const spirv_writer *writer, const char *does, const char *fix) {
    abandon(error_set(PLAIT_ERROR_UNSUPPORTED,
                      "kernel '%s' %s, which device '%s' lacks. Fix: %s, or run it on cuda or cpu.",
                      writer->kernel->name, does, writer->target->device_name, fix));
}

// Between a value and the unsigned integer of its size that memory holds.
static inline spirv_id spirv_bits_of(spirv_writer *writer, plait_scalar type, spirv_id value) {
    spirv_module *module = &writer->module;
    if (type == PLAIT_BOOL) return spirv_select(module, PLAIT_U32, value, spirv_u32(module, 1), spirv_u32(module, 0));
    if (!ir_scalar_is(type, IR_CLASS_FLOAT)) return value;
    return spirv_unary(module, OpBitcast, type == PLAIT_F64 ? PLAIT_U64 : PLAIT_U32, value);
}

static inline spirv_id spirv_from_bits(spirv_writer *writer, plait_scalar type, spirv_id bits) {
    spirv_module *module = &writer->module;
    if (type == PLAIT_BOOL) return spirv_binary(module, OpINotEqual, type, bits, spirv_u32(module, 0));
    return ir_scalar_is(type, IR_CLASS_FLOAT) ? spirv_unary(module, OpBitcast, type, bits) : bits;
}

// flow.c. `start` writes what the entry point does before the kernel's body.
void spirv_write_functions(spirv_writer *writer, void (*start)(spirv_writer *writer));

// arithmetic.c
spirv_id spirv_write_pure(spirv_writer *writer, const ir_inst *pure);
spirv_id spirv_fma(spirv_writer *writer, plait_scalar type, spirv_id x, spirv_id y, spirv_id z);

// half.c: between an f32 and the bits of an f16 in a u32, rounding to the nearest.
spirv_id spirv_pack_half(spirv_writer *writer, spirv_id value);
spirv_id spirv_unpack_half(spirv_writer *writer, spirv_id bits);

// subgroup.c. `memory` has the IR_BARRIER_ bits of the memory to order.
void spirv_write_barrier(spirv_writer *writer, uint32_t scope, uint32_t memory);
void spirv_write_subgroup_call(spirv_writer *writer, const ir_inst *call);
spirv_id spirv_shuffle(spirv_writer *writer, plait_scalar type, spirv_id value, spirv_id lane);

// access.c
void spirv_write_access(spirv_writer *writer, const ir_inst *access);

// matrix.c
void spirv_plan_matrices(spirv_writer *writer);
void spirv_write_matrix_op(spirv_writer *writer, const ir_inst *inst);
spirv_id spirv_matrix_type(spirv_module *module, ir_matrix matrix);
spirv_id spirv_gather_matrix(spirv_writer *writer, ir_matrix matrix, ir_value *const *words);
void spirv_define_matrix(spirv_writer *writer, ir_matrix matrix, const ir_value *words, spirv_id whole);

static inline uint32_t spirv_fragment_words(const spirv_writer *writer, ir_matrix matrix) {
    return ir_matrix_words(matrix) / writer->target->spirv.subgroup_size;
}

// inputs.c. What these give is defined in the current function's prologue, or at the point of the call.
void spirv_begin_inputs(spirv_writer *writer);
void spirv_forget_inputs(spirv_writer *writer); // at the start of each function
void spirv_end_inputs(spirv_writer *writer);
spirv_id spirv_invocation_id(spirv_writer *writer, ir_op op, uint32_t axis);
spirv_id spirv_argument(spirv_writer *writer, uint32_t offset); // the u32 that many bytes into the ir_arguments
spirv_id spirv_length(spirv_writer *writer, const ir_variable *binding);
spirv_id spirv_binding_address(spirv_writer *writer, const ir_variable *binding);
spirv_id spirv_pushed_address(spirv_writer *writer, uint32_t which); // as in `pushed`
// A condition that the driver cannot know to be false.
spirv_id spirv_never(spirv_writer *writer);
// A u32 that it cannot know to be zero; and one that it cannot know to be the same in all lanes either.
spirv_id spirv_hidden_zero(spirv_writer *writer);
spirv_id spirv_zero_of_lane(spirv_writer *writer);
// Makes a uniform that is passed by value a run of push constants, if the load may index that and there is room.
// Returns the index of its first word, or -1.
int spirv_push_whole(spirv_writer *writer, const ir_inst *load);
spirv_id spirv_pushed_word(spirv_writer *writer, spirv_id index);
// The address of a copy of these bytes among the module's tables. `key` names them.
spirv_id spirv_table(spirv_writer *writer, const void *key, const void *bytes, size_t size);

#endif
