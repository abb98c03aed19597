// Launches a portable kernel, which is an op's WGSL that runs on every device. Its source is some files from kernels/,
// after a generated preamble. The preamble declares each operand for its type, with accessors such as x_load() and
// out_store(), so no kernel names a stored type. The cache finds a kernel by the few choices in a portable_launch, and
// the source is put together only on a miss. src/ops/rope.c is a short example.
#ifndef PLAIT_OPS_PORTABLE_PORTABLE_H
#define PLAIT_OPS_PORTABLE_PORTABLE_H

#include "ops/common/call.h"

enum { PORTABLE_FILES = 4, PORTABLE_OPERANDS = 6, PORTABLE_CONSTANTS = 10, WALK_OPERANDS = 4 };

// Compensated summation, for the `files` of any kernel whose sums can be long.
extern const unsigned char summation_wgsl[];

// The WGSL files that define the pointwise functions, such as relu_of: for types of up to 32 bits, and for 64-bit
// integers. A kernel gets only the file that has the function that it calls.
typedef struct portable_library portable_library;
extern const portable_library portable_functions, portable_functions64;

// A tensor, which the kernel reaches through the accessors of kernels/read.wgsl and write.wgsl, under this name.
typedef struct portable_operand {
    const char *name;
    const plait_tensor *tensor; // with NULL or no buffer, it reads as zeros and NAME_given is false
    bool written;
    bool wide;   // its accesses are vectorised; see portable_is_wide()
    bool is_out; // it is the view named `out`, and an invocation reads only quads that it alone writes afterwards
    bool atomic; // the kernel uses the array NAME_data itself
    // It also gets NAME_load64 and NAME_store64 (kernels/as_words.wgsl). A kernel needs them to write 64-bit integers,
    // or to read them whole: NAME_load clamps them to 32 bits.
    bool as_words;
    bool as_chunks; // it has only the accessor of kernels/read_chunks.wgsl, and its stored type is NAME_element
} portable_operand;

typedef struct portable_axis {
    uint32_t strides[WALK_OPERANDS], length, padding[3];
} portable_axis;

// A walk is a shape and the strides of up to four views of that shape. With it, `locate` in kernels/common.wgsl turns a
// row-major index into an offset in each view.
typedef struct portable_walk {
    uint32_t rank;
    portable_axis axes[PLAIT_MAX_RANK];
} portable_walk;

// The walk over the first `rank` axes, which the views share. The views are left with those axes merged.
portable_walk walk_over(plait_tensor *views, size_t count, uint32_t rank);

// A WGSL `const`. Each new value is a new compile, so lengths go in `params` instead.
typedef struct portable_constant {
    const char *name;
    uint32_t value;
} portable_constant;

typedef struct portable_launch {
    const char *name;                           // for messages
    const unsigned char *files[PORTABLE_FILES]; // after common.wgsl
    bool has_reduction_groups;                  // and reduction_group.wgsl, which needs REDUCTION_WIDTH
    bool has_matrices;                          // it uses subgroup matrices
    const char *function;                       // static text that replaces FUNCTION in the files
    const portable_library *library;            // defines that function; `files` must decide which
    portable_constant constants[PORTABLE_CONSTANTS];
    portable_operand operands[PORTABLE_OPERANDS];
    const void *params; // the kernel's struct Params
    size_t params_size;
    const portable_walk *walk; // optional
    uint64_t groups;           // workgroups; a few more may run, so the kernel tests `group_number`
    // Optional: further axes of the first operand, which `locate` leaves to the kernel, and the view that has them all.
    const portable_walk *inner_walk;
    const plait_tensor *whole_first;
    uint32_t further_axes[2]; // with `is_grid_flat`, the grid's lengths on y and z; by default 1
    bool is_grid_flat;        // the workgroups lie on x alone, and do not wrap onto y
    fusion_traits traits;     // an operand's binding is its index in `operands`
} portable_launch;

bool portable_run(op_call *call, const portable_launch *launch);

// A tensor's strides as u32. One that does not fit belongs to an axis of one element, and so is never used.
static inline void portable_strides(const plait_tensor *tensor, uint32_t *out_strides) {
    for (uint32_t i = 0; i < tensor->rank; i++) out_strides[i] = (uint32_t)tensor->strides[i];
}

// Whether accesses can be vectorised: every four elements along the axis, from its start, are one aligned vector.
bool portable_is_wide(op_call *call, const plait_tensor *tensor, uint32_t axis);

// The width of the reduction group (kernels/reduction_group.wgsl) for a job of that many elements: 1, or a whole
// workgroup.
uint32_t portable_reduction_width(const op_call *call, uint64_t length);

// How many workgroups that many jobs need, with reduction groups of that width.
uint64_t portable_reduction_workgroups(uint32_t width, uint64_t jobs);

#endif
