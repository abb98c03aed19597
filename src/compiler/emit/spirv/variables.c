// The kernel's variables in workgroup and private memory: their leaves, and their zeroing.
#include <inttypes.h>
#include <sys/param.h>

#include "compiler/emit/spirv/memory.h"

enum { WORD = sizeof(uint32_t), MAX_UNROLLED_ZEROS = 64 };

// Paths

// An access's path, or as much of it as selects an element of a leaf.
typedef struct leaf_path {
    const plait_type *type; // where it ends
    uint32_t depth;
    uint64_t offset; // with every array's index zero
    uint32_t count;  // of the elements that it could select
    bool ends_in_array;
} leaf_path;

static leaf_path follow(const ir_inst *access) {
    leaf_path path = {access->variable->type, .count = 1};
    for (; path.depth < access->immediate && !ir_type_components(path.type); path.depth++) {
        uint64_t index = ir_access_path(access)[path.depth]->bits;
        path.ends_in_array = path.type->kind != PLAIT_TYPE_STRUCT;
        if (path.ends_in_array) path.count *= path.type->count;
        if (!path.ends_in_array) path.offset += ir_type_child_offset(path.type, index);
        path.type = ir_type_child(path.type, index);
    }
    return path;
}

// Numbers the elements that the path could select, row by row. Gives the part that varies, or 0.
static spirv_id number_element(spirv_writer *writer, const ir_inst *access, const leaf_path *path,
                               uint32_t *out_constant) {
    const plait_type *type = access->variable->type;
    uint32_t step = path->count;
    spirv_id sum = 0;
    *out_constant = 0;
    for (uint32_t i = 0; i < path->depth; type = ir_type_child(type, ir_access_path(access)[i++]->bits)) {
        const ir_value *index = ir_access_path(access)[i];
        if (type->kind == PLAIT_TYPE_STRUCT) continue;
        step /= type->count;
        if (ir_is_constant(index)) *out_constant += (uint32_t)index->bits * step;
        if (ir_is_constant(index)) continue;
        spirv_id id = spirv_id_of(writer, index);
        if (ir_scalars[index->type].size > WORD) id = spirv_unary(&writer->module, OpUConvert, PLAIT_U32, id);
        sum = spirv_add(&writer->module, sum, spirv_with_u32(&writer->module, OpIMul, id, step));
    }
    return sum;
}

// Leaves

static spirv_leaf *leaf_of(spirv_writer *writer, const ir_inst *access, const leaf_path *path) {
    spirv_variable_state *state = &writer->variables[access->variable->index];
    state->by_offset.arena = writer->scratch;
    void **slot = map_slot(&state->by_offset, &path->offset, sizeof path->offset);
    if (*slot) return *slot;
    spirv_leaf *leaf = *slot = ARENA_NEW(writer->scratch, spirv_leaf, 1);
    // A vec3 keeps its padding only in an array, so that the leaves take no more room than the variable.
    uint64_t size = path->ends_in_array ? ir_round_up(path->type->size, path->type->align) : path->type->size;
    *leaf = (spirv_leaf){path->offset, path->count, (uint32_t)size, ir_scalars[path->type->scalar].size,
                         .storage_class = access->variable->space == IR_SPACE_WORKGROUP ? StorageClassWorkgroup
                                                                                        : StorageClassPrivate};
    LIST_PUSH(writer->scratch, &state->leaves, leaf);
    return leaf;
}

// `loop` is the outermost one that has begun so far, or NULL.
static void note_access(spirv_writer *writer, const ir_inst *access, const ir_inst *loop) {
    uint32_t *start = &writer->variables[access->variable->index].matrix_stores_start;
    if (access->op == IR_MATRIX_STORE && !*start)
        *start = 1 + (loop && access->id <= ir_last_id(loop) ? loop : access)->id;
    if (ir_is_global(access->variable) || access->op == IR_ZERO) return;
    leaf_path path = follow(access);
    spirv_leaf *leaf = leaf_of(writer, access, &path);
    if (access->op == IR_STORE) leaf->has_narrow_stores |= ir_access_type(access)->size % WORD != 0;
    leaf->has_quads |= writer->merged[access->id] != NULL;
    leaf->has_checked_atomics |= ir_ops[access->op].rule == IR_RULE_ATOMIC && !ir_is_constant(access->operands[0]);
    if (!ir_op_is_matrix(access->op)) return;
    uint32_t size = ir_scalars[ir_matrix_moved(access).scalar].size;
    leaf->has_matrices = true;
    leaf->has_smaller_elements |= size < leaf->scalar_bytes;
    leaf->has_narrow_stores |= access->op == IR_MATRIX_STORE && size < WORD;
}

static void choose_cells(const spirv_writer *writer, spirv_leaf *leaf) {
    bool is_narrow = leaf->scalar_bytes < WORD && leaf->storage_class == StorageClassWorkgroup &&
                     (leaf->has_narrow_stores || leaf->element_bytes % WORD) &&
                     spirv_has(writer, leaf->scalar_bytes == 1 ? SPIRV_8_BIT : SPIRV_16_BIT);
    is_narrow &= !leaf->has_smaller_elements; // only a word can be read or changed in part
    leaf->unit = is_narrow || (leaf->scalar_bytes > WORD && !leaf->has_matrices) ? leaf->scalar_bytes : WORD;
    leaf->width = leaf->element_bytes % leaf->unit ? 1 : leaf->element_bytes / leaf->unit;
    if (leaf->width != 2 && leaf->width != 4) leaf->width = 1;
    if (leaf->has_quads) leaf->width = 4;
    leaf->cell_count = (leaf->count * leaf->element_bytes - 1) / (leaf->unit * leaf->width) + 1;
}

typedef LIST(spirv_leaf *) leaf_list;

// A private array that is indexed by a variable cannot be in registers, and workgroup memory serves a subgroup's
// different indices at once. It goes there only where it is too small to lower the occupancy.
static void interleave_private_memory(const spirv_writer *writer, leaf_list leaves) {
    enum { MAX_BYTES_PER_INVOCATION = 112 };
    uint64_t invocations = spirv_invocations(writer->kernel), bytes = 0;
    for (size_t i = 0; i < leaves.count; i++) {
        const spirv_leaf *leaf = leaves.items[i];
        bytes += (uint64_t)leaf->cell_count * leaf->width * leaf->unit *
                 (leaf->storage_class == StorageClassPrivate ? invocations : 1);
    }
    if (writer->kernel->functions.count || invocations % IR_SUBGROUP_LANES ||
        bytes > MIN(MAX_BYTES_PER_INVOCATION * invocations, writer->target->limits.max_workgroup_bytes))
        return;
    for (size_t i = 0; i < leaves.count; i++) {
        if (leaves.items[i]->storage_class != StorageClassPrivate) continue;
        leaves.items[i]->storage_class = StorageClassWorkgroup;
        leaves.items[i]->interleaving = (uint32_t)invocations;
    }
}

static uint32_t declared_cells(const spirv_leaf *leaf, bool is_padded) {
    uint32_t count = leaf->cell_count * MAX(leaf->interleaving, 1) + leaf->has_spare_cell;
    if (!is_padded || leaf->storage_class != StorageClassWorkgroup) return count;
    return (uint32_t)ir_round_up(count, MAX(SPIRV_MATRIX_ALIGNMENT / (leaf->unit * leaf->width), 1));
}

static uint64_t workgroup_bytes(leaf_list leaves, bool is_padded) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < leaves.count; i++) {
        const spirv_leaf *leaf = leaves.items[i];
        if (leaf->storage_class == StorageClassWorkgroup)
            bytes += (uint64_t)declared_cells(leaf, is_padded) * leaf->width * leaf->unit;
    }
    return bytes;
}

// A leaf takes whole cells, so narrow ones whose cells are words may outgrow variables that fit.
static void check_room(const spirv_writer *writer, leaf_list leaves) {
    uint64_t bytes = workgroup_bytes(leaves, false), limit = writer->target->limits.max_workgroup_bytes;
    if (bytes <= limit || writer->signature->workgroup_bytes > limit) return; // check_target.c refuses the latter
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "kernel '%s' needs %" PRIu64 " bytes of workgroup memory on device '%s', which rounds each 8-bit "
                      "or 16-bit member up to whole words, and has %" PRIu64 ". Fix: use smaller workgroup arrays.",
                      writer->kernel->name, bytes, writer->target->device_name, limit));
}

static void add_spare_cells(const spirv_writer *writer, leaf_list leaves) {
    for (size_t i = 0; i < leaves.count; i++) leaves.items[i]->has_spare_cell = leaves.items[i]->has_checked_atomics;
    if (workgroup_bytes(leaves, false) <= writer->target->limits.max_workgroup_bytes) return;
    for (size_t i = 0; i < leaves.count; i++) leaves.items[i]->has_spare_cell = false;
}

// A cooperative matrix in workgroup memory must be aligned, and a module cannot say where an array starts. NVIDIA's
// driver packs the arrays in an order of its own, and rounds a matrix's address down. So each array is padded to a
// multiple of that alignment. Where there is no room for that, the matrices are emulated.
static bool pad_for_matrices(spirv_writer *writer, leaf_list leaves) {
    bool has_matrices = false;
    for (size_t i = 0; i < leaves.count; i++) has_matrices |= leaves.items[i]->has_matrices;
    if (has_matrices && workgroup_bytes(leaves, true) > writer->target->limits.max_workgroup_bytes)
        writer->fragments = NULL;
    return has_matrices && writer->fragments;
}

void spirv_declare_variables(spirv_writer *writer) {
    enum { LARGEST_CELL = 32 };
    spirv_module *module = &writer->module;
    writer->variables = ARENA_NEW(writer->scratch, spirv_variable_state, writer->kernel->variables.count);
    const ir_inst *loop = NULL;
    for (size_t i = 0; i < writer->all.count; i++) {
        const ir_inst *inst = writer->all.items[i];
        if (inst->op == IR_LOOP && (!loop || inst->id > ir_last_id(loop))) loop = inst;
        if (ir_op_is_access(inst->op)) note_access(writer, inst, loop);
    }
    leaf_list leaves = {0};
    for (size_t i = 0; i < writer->kernel->variables.count; i++)
        for (size_t j = 0; j < writer->variables[i].leaves.count; j++) {
            choose_cells(writer, writer->variables[i].leaves.items[j]);
            LIST_PUSH(writer->scratch, &leaves, writer->variables[i].leaves.items[j]);
        }
    check_room(writer, leaves);
    interleave_private_memory(writer, leaves);
    add_spare_cells(writer, leaves);
    bool is_padded = pad_for_matrices(writer, leaves);
    for (uint32_t size = LARGEST_CELL; size; size /= 2) // so that the driver needs no padding between them
        for (size_t i = 0; i < leaves.count; i++) {
            spirv_leaf *leaf = leaves.items[i];
            if (leaf->unit * leaf->width != size) continue;
            uint32_t count = declared_cells(leaf, is_padded);
            leaf->variable =
                spirv_variable(module, leaf->storage_class, spirv_array(module, spirv_cell_type(module, leaf), count));
        }
}

// Zeros

typedef struct zeroing {
    spirv_writer *writer;
    const spirv_leaf *leaf;
    spirv_place start;
    uint32_t step;
} zeroing;

static void zero_cell(void *context, spirv_id index) {
    zeroing *job = context;
    spirv_module *module = &job->writer->module;
    spirv_id cell = spirv_add(module, job->start.element, spirv_with_u32(module, OpIMul, index, job->step));
    uint32_t operands[3] = {spirv_cell_pointer(job->writer, job->leaf, cell),
                            spirv_zero(module, spirv_cell_type(module, job->leaf))};
    spirv_do(module, OpStore, operands, 2 + spirv_memory_operands(&job->start, operands + 2));
}

// The workgroup's invocations take its cells in turn.
static void zero_together(spirv_writer *writer, const spirv_leaf *leaf) {
    spirv_module *module = &writer->module;
    uint32_t step = spirv_invocations(writer->kernel), rounds = leaf->cell_count / step;
    spirv_id own = spirv_invocation_id(writer, IR_LOCAL_INDEX, 0);
    zeroing job = {writer, leaf, {SPIRV_IN_LEAF, leaf, .element = own, .is_ordered = true}, step};
    spirv_repeat(module, rounds, rounds <= MAX_UNROLLED_ZEROS / 8, zero_cell, &job);
    if (leaf->cell_count % step == 0) return;
    spirv_if rest = spirv_begin_if(
        module, spirv_binary(module, OpULessThan, PLAIT_BOOL, own, spirv_u32(module, leaf->cell_count % step)));
    zero_cell(&job, spirv_u32(module, rounds));
    spirv_end_if(module, &rest);
}

void spirv_zero_variables(spirv_writer *writer, ir_space space) {
    bool has_any = false;
    for (size_t i = 0; i < writer->kernel->variables.count; i++)
        for (size_t j = 0; writer->kernel->variables.items[i]->space == space && j < writer->variables[i].leaves.count;
             j++) {
            const spirv_leaf *leaf = writer->variables[i].leaves.items[j];
            zeroing job = {writer, leaf, {SPIRV_IN_LEAF, .leaf = leaf}, 1};
            if (space == IR_SPACE_WORKGROUP)
                zero_together(writer, leaf);
            else
                spirv_repeat(&writer->module, leaf->cell_count, leaf->cell_count <= MAX_UNROLLED_ZEROS, zero_cell,
                             &job);
            has_any = true;
        }
    if (has_any && space == IR_SPACE_WORKGROUP) spirv_write_barrier(writer, ScopeWorkgroup, IR_BARRIER_WORKGROUP);
}

// `element` is a u32 or 0.
static spirv_place place_in_leaf(spirv_writer *writer, const spirv_leaf *leaf, spirv_id element, uint32_t constant) {
    spirv_place place = {SPIRV_IN_LEAF,
                         leaf,
                         .element = element,
                         .constant = (int64_t)constant * leaf->element_bytes,
                         .align = leaf->element_bytes & -leaf->element_bytes,
                         .is_ordered = leaf->storage_class == StorageClassWorkgroup && !leaf->interleaving};
    if (element && (leaf->element_bytes & (leaf->unit - 1) || leaf->has_quads)) {
        place.bytes = spirv_with_u32(&writer->module, OpIMul, element, leaf->element_bytes);
        place.element = 0;
    }
    return place;
}

static void zero_element(void *context, spirv_id index) {
    zeroing *job = context;
    spirv_module *module = &job->writer->module;
    uint32_t size = job->leaf->scalar_bytes;
    spirv_id zero = spirv_constant(module, size > WORD ? PLAIT_U64 : PLAIT_U32, 0);
    spirv_place place = place_in_leaf(job->writer, job->leaf, spirv_add(module, job->start.element, index), 0);
    spirv_store(job->writer, &place, size, job->leaf->element_bytes / size, (spirv_id[]){zero, zero, zero, zero});
}

void spirv_zero_part(spirv_writer *writer, const ir_inst *zero) {
    const spirv_variable_state *state = &writer->variables[zero->variable->index];
    leaf_path path = follow(zero);
    uint32_t constant;
    spirv_id part = number_element(writer, zero, &path, &constant);
    part = spirv_add(&writer->module, part, spirv_u32(&writer->module, constant));
    for (size_t i = 0; i < state->leaves.count; i++) {
        const spirv_leaf *leaf = state->leaves.items[i];
        if (leaf->offset - path.offset >= path.type->size) continue;
        if (path.depth < zero->immediate) { // one component of a vector
            spirv_place place = spirv_place_in_leaf(writer, zero);
            spirv_id none = spirv_constant(&writer->module, leaf->scalar_bytes > WORD ? PLAIT_U64 : PLAIT_U32, 0);
            return spirv_store(writer, &place, leaf->scalar_bytes, 1, &none);
        }
        uint32_t count = leaf->count / path.count;
        zeroing job = {writer, leaf, .start.element = spirv_with_u32(&writer->module, OpIMul, part, count)};
        spirv_repeat(&writer->module, count, count <= MAX_UNROLLED_ZEROS, zero_element, &job);
    }
}

spirv_place spirv_place_in_leaf(spirv_writer *writer, const ir_inst *access) {
    leaf_path path = follow(access);
    uint32_t constant;
    spirv_id element = number_element(writer, access, &path, &constant);
    spirv_place place = place_in_leaf(writer, leaf_of(writer, access, &path), element, constant);
    if (path.depth == access->immediate) return place;
    const ir_value *component = ir_access_path(access)[path.depth];
    place.align = place.leaf->scalar_bytes;
    if (ir_is_constant(component)) {
        place.constant += (int64_t)(component->bits * place.align);
        return place;
    }
    spirv_id index = spirv_id_of(writer, component);
    if (ir_scalars[component->type].size > WORD) index = spirv_unary(&writer->module, OpUConvert, PLAIT_U32, index);
    place.bytes = spirv_add(&writer->module, place.bytes, spirv_with_u32(&writer->module, OpIMul, index, place.align));
    return place;
}
