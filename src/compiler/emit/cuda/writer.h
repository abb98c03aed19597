// What the files of the CUDA emitter share. cuda.c writes the entry point's head, variables.c its memory, function.c
// the functions that it calls, flow.c their statements, arithmetic.c the pure ops, access.c the loads, stores and
// atomics, and matrix.c the ops of subgroup matrices.
#ifndef PLAIT_COMPILER_EMIT_CUDA_WRITER_H
#define PLAIT_COMPILER_EMIT_CUDA_WRITER_H

#include "compiler/emit/c_writer.h"
#include "compiler/emit/cuda/cuda.h"
#include "compiler/emit/merge.h"
#include "compiler/ir/sum.h"

// After the variables in workgroup memory, for an atomic that is out of range.
enum { CUDA_SPARE_BYTES = 16 };

// The functions below take its `base`.
typedef struct cuda_writer {
    c_writer base;
    uint8_t *assumptions;               // by slot, as in emitted.h; NULL where the code must serve every launch
    const merged_access *const *merged; // by instruction id
    uint64_t subset; // how many of the block's threads run the code, or 0 if all do. Its barriers leave the others out

    uint64_t max_workgroup_bytes; // of the GPU
    uint64_t interleaved;         // how many threads' private memory lies word by word in shared memory; or 0
    bool needs_zeros;             // in workgroup memory, at the start

    struct cuda_uses *uses; // by value id
    bool *is_irregular;     // likewise; see emit/irregular_counters.h
    bool *is_touched;       // by variable: an access to it has been written
    bool *jumped_to;        // by construct id
    const ir_inst *loop;    // the innermost
    bool loop_branches;     // ir_loop_branches() of it
    bool is_in_fallback;    // see has_fallback in ir.h
    bool barriers_are_uniform;
} cuda_writer;

static inline cuda_writer *cuda_of(c_writer *writer) {
    return (cuda_writer *)writer;
}

// Analyses the writer's kernel, before any of its statements are written.
void cuda_prepare_statements(c_writer *writer);

// Writes the statements of one of the kernel's functions, or with NULL of its body. Those use the ids global_x,
// local_x, group_x, groups_x (y and z too), local_index, and subgroup_lane. Each subgroup call names all the lanes in
// the mask `warp`, so a kernel that has any must have been through ir_make_subgroups_converge().
void cuda_write_statements(c_writer *writer, const ir_inst *function);

// Writes the kernel's functions, and returns the instructions of its body, which come after theirs.
ir_inst_list cuda_write_functions(c_writer *writer);
void cuda_write_call(c_writer *writer, const ir_inst *call);

// At the entry point's start. The first returns the dynamic shared memory that a launch must supply. The second defines
// `private_memory` and `workgroup_memory`, and then declares the body's variables.
uint32_t cuda_declare_shared_memory(c_writer *writer, uint64_t threads, ir_inst_list body);
void cuda_declare_memory(c_writer *writer, ir_inst_list body);
// Declares a pointer to each variable, other than a binding, that the instructions touch. They point into the tables,
// `private_memory` and `workgroup_memory`.
void cuda_declare_variables(c_writer *writer, ir_inst_list code);

struct cuda_uses *cuda_find_uses(const c_writer *writer);
void cuda_write_pure(c_writer *writer, const ir_inst *pure);
// Follows each instruction, with the reciprocals of those of its results that need one.
void cuda_write_reciprocals(c_writer *writer, const ir_inst *inst);

void cuda_write_matrix_op(c_writer *writer, const ir_inst *inst);

void cuda_write_access(c_writer *writer, const ir_inst *access);

// What the offsets in a variable are multiplied by.
static inline uint64_t cuda_spacing(c_writer *writer, const ir_variable *variable) {
    return variable->space == IR_SPACE_PRIVATE && cuda_of(writer)->interleaved ? cuda_of(writer)->interleaved : 1;
}

#endif
