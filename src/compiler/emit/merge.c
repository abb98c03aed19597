// Finds the groups of accesses that an emitter can make as one.
#include "compiler/emit/merge.h"

#include <sys/param.h>

#include "compiler/ir/sum.h"

enum { WORD = sizeof(uint32_t), WIDEST = ASSUMED_ALIGNMENT, MAX_LOOKAHEAD = 128, MAX_WORKGROUP_LOOKAHEAD = 512 };

// An address, as a constant plus multiples of the indices that vary. The last of those is taken apart too.
typedef struct address {
    uint32_t level; // of that index in the path, plus 1; or 0 if none varies
    ir_sum index;
    bool has_whole_windows; // the elements that it selects start and end at multiples of WIDEST
    int64_t constant;       // in bytes, with that of the index
    uint64_t bits;          // the rest is a multiple of the lowest one that is set
} address;

static address address_of(const ir_inst *access) {
    address own = {.bits = WIDEST};
    const plait_type *type = access->variable->type;
    ir_value **path = ir_access_path(access);
    for (uint32_t i = 0; i < access->immediate; i++) own.level = ir_is_constant(path[i]) ? own.level : i + 1;
    for (uint32_t i = 0; i < access->immediate; type = ir_type_child(type, path[i++]->bits)) {
        if (ir_is_constant(path[i])) {
            own.constant += (int64_t)ir_type_child_offset(type, path[i]->bits);
        } else if (i + 1 < own.level) {
            own.bits |= type->stride * ir_known_multiple(path[i]);
        } else {
            own.index = ir_sum_of(path[i]);
            own.has_whole_windows = ((uint64_t)own.constant | type->stride) % WIDEST == 0;
            own.constant = (int64_t)((uint64_t)own.constant + (uint64_t)own.index.constant * type->stride);
            own.bits |= type->stride * ir_multiple_of_terms(&own.index);
        }
    }
    return own;
}

static bool is_array_of_scalars(const plait_type *type) {
    while (type->kind == PLAIT_TYPE_ARRAY) type = type->element;
    return type->kind == PLAIT_TYPE_SCALAR && type->scalar != PLAIT_BOOL;
}

static bool can_merge(const ir_signature *signature, const ir_inst *access) {
    if (access->op != IR_LOAD && access->op != IR_STORE) return false;
    const ir_variable *variable = access->variable;
    bool suits =
        variable->space == IR_SPACE_WORKGROUP
            ? is_array_of_scalars(variable->type)
            : variable->space == IR_SPACE_STORAGE && !ir_slot_may_alias(signature, ir_slot_of(signature, variable));
    return suits && ir_scalars[ir_access_type(access)->scalar].size == WORD;
}

// Whether the two lie a constant apart, and are made under one condition.
static bool are_neighbours(const ir_inst *a, const address *at_a, const ir_inst *b, const address *at_b) {
    if (at_a->level != at_b->level || !ir_have_same_terms(&at_a->index, &at_b->index)) return false;
    for (uint32_t i = 0; i == 0 || i < at_a->level; i++)
        if (!ir_is_same(a->operands[i], b->operands[i])) return false;
    return true;
}

// Loads move up to the first of their group, and stores down to the last. Neither may pass an access of the other
// kind to the same variable, nor a store to it that is not of the group.
static bool ends_search(const ir_inst *first, const ir_inst *inst) {
    if (ir_op_is_access(inst->op))
        return inst->variable == first->variable && (inst->op != IR_LOAD || first->op != IR_LOAD);
    return (first->variable->written || !ir_is_binding(first->variable)) && ir_ops[inst->op].rule > IR_RULE_LENGTH;
}

// Adds an access that starts `bytes` into the group's window, unless it leaves that or meets another member.
static bool join(merged_access *group, const ir_inst *access, int64_t bytes) {
    uint32_t count = ir_type_components(ir_access_type(access));
    int64_t first = bytes / WORD;
    if (bytes < 0 || first + count > group->words) return false;
    for (uint32_t i = 0; i < count; i++)
        if (group->values[first + i]) return false;
    for (uint32_t i = 0; i < count; i++)
        group->values[first + i] = access->op == IR_LOAD ? &access->results[i] : ir_access_data(access)[i];
    group->members[group->count++] = access;
    return true;
}

// A load may take in words that nobody wants, such as padding, within one element.
static bool is_worth_merging(const merged_access *group, const address *at) {
    uint32_t used = 0;
    for (uint32_t i = 0; i < group->words; i++) used |= (uint32_t)(group->values[i] != NULL) << i;
    if (used == (1u << group->words) - 1) return group->count > 1;
    return group->members[0]->op == IR_LOAD && at->has_whole_windows && used & 0x3 && used & 0xC;
}

// The group of the accesses in one aligned window of `width` bytes, from `first` on.
static bool find_group(const ir_signature *signature, const merged_access *const *merged, const ir_inst *first,
                       uint32_t width, merged_access *out_group) {
    address at = address_of(first);
    *out_group = (merged_access){.words = width / WORD, .start = -(int32_t)(at.constant & (width - 1))};
    if (at.bits & (width - 1) || !join(out_group, first, -out_group->start)) return false;
    const ir_inst *inst = first->next;
    int lookahead = ir_is_binding(first->variable) ? MAX_LOOKAHEAD : MAX_WORKGROUP_LOOKAHEAD;
    for (int seen = 0; inst && seen < lookahead; inst = inst->next, seen++) {
        bool is_like = inst->op == first->op && inst->variable == first->variable && can_merge(signature, inst) &&
                       !merged[inst->id];
        address other = is_like ? address_of(inst) : at;
        bool joins = is_like && are_neighbours(first, &at, inst, &other) &&
                     join(out_group, inst, other.constant - at.constant - out_group->start);
        if (!joins && ends_search(first, inst)) break;
    }
    return is_worth_merging(out_group, &at);
}

const merged_access *const *merge_accesses(struct arena *scratch, const ir_kernel *kernel,
                                           const ir_signature *signature, uint8_t *assumptions, bool in_workgroup_too) {
    const merged_access **merged = ARENA_NEW(scratch, const merged_access *, kernel->inst_count);
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *first = all.items[i];
        if (merged[first->id] || !can_merge(signature, first)) continue;
        bool is_binding = ir_is_binding(first->variable);
        if (!is_binding && !in_workgroup_too) continue;
        uint32_t align = is_binding ? first->variable->type->align : WIDEST,
                 width = assumptions ? WIDEST : MIN(align, WIDEST);
        uint32_t narrowest = is_binding ? 2 * WORD : WIDEST;
        merged_access group;
        while (width >= narrowest && !find_group(signature, merged, first, width, &group)) width /= 2;
        if (width < narrowest) continue;
        const merged_access *kept = arena_copy(scratch, &group, sizeof group);
        for (uint32_t member = 0; member < group.count; member++) merged[group.members[member]->id] = kept;
        if (assumptions && width > align) assumptions[signature->locations[first->variable->index]] |= ASSUMES_ALIGNED;
    }
    return merged;
}
