// The intermediate representation. The WGSL front end and the public builder make it, the passes rewrite it, the
// emitters print it as source, and the reference device interprets it. `plait emit FILE --to ir` shows it.
//
// A kernel is one entry point and the functions that were too large to inline, with no pointers or overrides. Its
// values are scalars in SSA form: vectors, structs and compound built-ins have been expanded already. Control flow is
// structured, as in WebAssembly: `block`, `if` and `loop`, which are called constructs. WGSL's `switch`, `continuing`
// and early `return` all become breaks out of a block. Memory keeps its types, so each index of an access has its own
// bound, and a vector moves in one access.
//
// Everything lives in arenas, and a function that allocates abandons on failure.
#ifndef PLAIT_COMPILER_IR_IR_H
#define PLAIT_COMPILER_IR_IR_H

#include "base/text.h"
#include "compiler/ir/op.h"

enum {
    IR_MAX_INSTRUCTIONS = 2000000, // as first built; passes may add a bounded multiple
    IR_SUBGROUP_LANES = 32,        // on the devices where the choice is ours; a subgroup is neighbours by local index
    IR_MAX_DEPTH = 1024,           // of constructs as first built: one level of WGSL's 256 takes up to three
};

typedef enum ir_space {
    IR_SPACE_PRIVATE, // each invocation's own, WGSL's function variables included; starts at zero
    IR_SPACE_WORKGROUP,
    IR_SPACE_CONSTANT, // a table that is part of the kernel
    IR_SPACE_UNIFORM,
    IR_SPACE_STORAGE,
} ir_space;

// The formats of a kernel's printf calls; see compiler/ir/printf.h.
typedef struct ir_formats {
    text strings;
    uint32_t count;
} ir_formats;

typedef struct ir_variable {
    const char *name; // the user's text: for messages and reflection, never for emitted code
    ir_space space;
    const plait_type *type;
    uint32_t index;          // in the kernel's list
    uint32_t group, binding; // in uniform and storage space
    bool read_only;          // likewise
    bool by_value;           // a uniform that is always passed inside the launch's arguments
    bool is_local;           // a private one that a function declared: what it held before that call does not matter
    // As the kernel was written, whatever passes remove later, so that every device asks for the same bindings.
    bool used, written, atomic;
    const void *contents; // of a table: its type's bytes, then zeros to a whole word
    ir_formats *formats;  // only on the printf log, a hidden binding that the runtime supplies
} ir_variable;

typedef struct ir_inst ir_inst;

// A value is visible after its definition, to the end of that region and in the regions nested there.
typedef struct ir_value {
    plait_scalar type;
    uint32_t id;         // below the kernel's value_count; a constant has none
    ir_inst *definition; // NULL for a constant
    uint64_t bits;       // a constant's
} ir_value;

// A list of instructions, whose last, and no other, is a jump.
typedef struct ir_region {
    ir_inst *first, *last;
} ir_region;

// The memory that a barrier orders, in `immediate`. The last is never combined with the others: it orders both kinds,
// and waits only for the active lanes of a subgroup.
enum { IR_BARRIER_WORKGROUP = 1, IR_BARRIER_STORAGE = 2, IR_BARRIER_SUBGROUP = 4 };

// A block runs its region; an if runs one of its two; a loop runs its region with `parameters` set to its operands.
// `break` leaves any enclosing construct and gives it its results. `continue` starts an enclosing loop again with new
// parameters. Results and parameters do the job of phi nodes. `return` ends the invocation.
//
// A function is a construct that stands in no region. A `call` runs its region with `parameters` set to the call's
// operands, and takes its results from the one break to it, which ends that region. Its own operands are zeros that
// give the parameters' types. It shares the kernel's variables, but sees no value from outside. It reads no id, and has
// no barrier and nothing else that invocations do together. A `return` in it only marks a point that is never reached.
//
// An access's operands are a condition, a path of `immediate` integers, and its data. Each integer of the path selects
// a member (by a constant) or an element, one level further down the variable's type. Where the condition is false or
// any index is out of its range, a load gives zeros, a store does nothing, and an atomic does nothing and gives zero,
// with a compare-exchange reporting success.
//
// An async_store takes the results of an async_load, which have no other use, to workgroup memory, and may arrive
// later. An await_stores closes the group of those that the invocation has made since its last, and waits until at most
// `immediate` groups are under way.
struct ir_inst {
    ir_op op;
    uint32_t id;        // below the kernel's inst_count, rising in the order in which instructions are printed
    uint32_t line : 31; // in the source; 0 if unknown
    uint32_t allows_bad_index : 1; // a diagnostic filter allows an index out of range
    // An id's axis, a barrier's memory, a path's length, a combining op, a construct's breaks, or see
    // ir_is_approximate().
    uint32_t immediate;
    uint32_t operand_count, result_count;
    ir_value **operands;
    ir_value *results;
    ir_inst *next;
    union {
        ir_variable *variable; // of an access or a length
        ir_inst *target;       // of a break, a continue or a call
        struct ir_construct *construct;
    };
};

typedef struct ir_construct {
    ir_region regions[2]; // the second is an if's else
    ir_value *parameters; // a loop's or a function's, one for each operand
    ir_inst *parent;      // the construct around it, or NULL
    ir_region *outer;     // the region that it stands in; none for a function
    uint32_t continue_count;
    bool has_fallback;    // an if whose else does the same with bounds checks, and seldom runs
    bool cannot_overflow; // a loop whose induction variable cannot, as version_loops.c tests before entering it
} ir_construct;

typedef struct ir_kernel {
    const char *name;
    const char *file; // what the caller calls its source, in which the instructions' lines lie; or empty
    uint32_t line;    // of the entry point; 0 where the lines lie in no one file that the user has
    uint32_t workgroup_size[3];
    LIST(ir_variable *) variables;
    LIST(ir_inst *) functions; // each after those that it calls. Their instructions' ids come before the body's
    ir_region body;
    uint32_t value_count, inst_count;
    bool may_miss_barriers;   // a barrier failed WGSL's uniformity analysis, which is only a warning
    bool has_opaque_matrices; // it is straight from a front end, and may hold them; see opaque_matrix.h
} ir_kernel;

static inline bool ir_is_constant(const ir_value *value) {
    return !value->definition;
}

static inline bool ir_is_construct(const ir_inst *inst) {
    return ir_ops[inst->op].rule == IR_RULE_CONSTRUCT;
}

// Fast math: a device may compute it in any way that is within WGSL's accuracy, and flush subnormal numbers to zero.
static inline bool ir_is_approximate(const ir_inst *inst) {
    return ir_op_is_pure(inst->op) && inst->immediate;
}

static inline bool ir_has_parameters(const ir_inst *inst) {
    return inst->op == IR_LOOP || inst->op == IR_FUNCTION;
}

static inline uint32_t ir_region_count(const ir_inst *inst) {
    return inst->op == IR_IF ? 2 : ir_is_construct(inst);
}

static inline bool ir_is_workgroup_barrier(const ir_inst *inst) {
    return inst->op == IR_BARRIER && inst->immediate != IR_BARRIER_SUBGROUP;
}

// A subgroup call, an op on subgroup matrices or a subgroup barrier.
static inline bool ir_synchronises_subgroup(const ir_inst *inst) {
    return ir_op_is_subgroup_call(inst->op) || ir_op_is_matrix(inst->op) ||
           (inst->op == IR_BARRIER && !ir_is_workgroup_barrier(inst));
}

static inline bool ir_is_binding(const ir_variable *variable) {
    return variable->space >= IR_SPACE_UNIFORM;
}

// A binding or a table: the whole grid shares it, and its bytes lie as its type says.
static inline bool ir_is_global(const ir_variable *variable) {
    return variable->space >= IR_SPACE_CONSTANT;
}

static inline size_t ir_table_words(const ir_variable *table) {
    return (table->type->size - 1) / sizeof(uint32_t) + 1;
}

static inline ir_value **ir_access_path(const ir_inst *access) {
    return access->operands + 1;
}

static inline ir_value **ir_access_data(const ir_inst *access) {
    return access->operands + 1 + access->immediate;
}

// The type that an access's path ends on.
static inline const plait_type *ir_access_type(const ir_inst *access) {
    const plait_type *type = access->variable->type;
    for (uint32_t i = 0; i < access->immediate; i++) type = ir_type_child(type, ir_access_path(access)[i]->bits);
    return type;
}

#endif
