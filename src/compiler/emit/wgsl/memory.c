// Where a kernel's variables lie in WGSL: in arrays of words, or among the arguments.
#include <inttypes.h>
#include <sys/param.h>

#include "compiler/emit/wgsl/writer.h"
#include "compiler/ir/matrix.h"
#include "compiler/ir/print.h"

enum { WORD = sizeof(uint32_t), WIDEST = 4, MAX_UNROLLED_ZEROING = 16 };

static size_t slot_number(const wgsl_writer *writer, const ir_variable *variable) {
    return writer->signature->locations[variable->index];
}

static size_t slot_offset(const wgsl_writer *writer, const ir_variable *variable) {
    return offsetof(ir_arguments, slots) + slot_number(writer, variable) * sizeof(ir_argument);
}

static size_t value_offset(const wgsl_writer *writer, const wgsl_array *array) {
    return writer->signature->slots[slot_number(writer, array->owner)].value_offset;
}

static uint32_t add_word(wgsl_writer *writer, size_t offset, uint32_t shift) {
    LIST_PUSH(writer->arena, &writer->interface->words, (wgsl_word){(uint16_t)offset, (uint16_t)shift});
    return writer->word_after[offset / WORD] = (uint16_t)writer->interface->words.count;
}

const char *wgsl_argument(wgsl_writer *writer, size_t offset, uint32_t shift) {
    uint32_t known = writer->word_after[offset / WORD], word = (known ? known : add_word(writer, offset, shift)) - 1;
    return text_of(writer->scratch, writer->indexes_arguments ? "given[%" PRIu32 "].%c" : "given.q%" PRIu32 ".%c",
                   word / 4, "xyzw"[word % 4]);
}

const char *wgsl_opaque_zero(wgsl_writer *writer) {
    return wgsl_argument(writer, offsetof(ir_arguments, unused), 32);
}

const char *wgsl_length(wgsl_writer *writer, const ir_variable *variable) {
    return wgsl_argument(writer, slot_offset(writer, variable) + offsetof(ir_argument, length), 0);
}

// Two bindings of one address share an array, or the driver could move a load of one past a store to the other.
static const ir_variable *owner_of(const wgsl_writer *writer, const ir_variable *variable) {
    uint8_t placement = ir_is_binding(variable) ? writer->placements[slot_number(writer, variable)] : WGSL_APART;
    return placement < WGSL_APART ? writer->signature->slots[placement].variable : variable;
}

wgsl_array *wgsl_array_of(const wgsl_writer *writer, const ir_variable *variable) {
    return &writer->arrays[owner_of(writer, variable)->index];
}

const char *wgsl_start_of(wgsl_writer *writer, const ir_variable *variable) {
    const wgsl_array *array = wgsl_array_of(writer, variable);
    if (!ir_is_binding(variable) || array->by_value) return NULL;
    return wgsl_argument(writer, slot_offset(writer, array->owner) + offsetof(ir_argument, address),
                         array->by_bytes ? 0 : (uint32_t)__builtin_ctz(array->width * WORD));
}

static const char *sum(wgsl_writer *writer, const char *index, uint64_t constant) {
    if (index && !constant) return index;
    return text_of(writer->scratch, "%s%s%" PRIu32 "u", index ? index : "", index ? " + " : "", (uint32_t)constant);
}

static uint64_t element_count(const wgsl_array *array) {
    return (array->owner->type->size - 1) / ((uint64_t)array->width * WORD) + 1;
}

// The driver keeps an access inside its buffer. Any other is clamped, by wgpu or else here.
const char *wgsl_element_at(wgsl_writer *writer, const wgsl_array *array, const char *index, uint64_t word,
                            bool may_stray) {
    const char *element = sum(writer, index, word / array->width);
    if (may_stray && writer->options->is_trusted && !ir_is_binding(array->owner))
        element = text_of(writer->scratch, "min(%s, %" PRIu64 "u)", element, element_count(array) - 1);
    return text_of(writer->scratch, "m%" PRIu32 "[%s]", array->owner->index, element);
}

const char *wgsl_word_at(wgsl_writer *writer, const wgsl_array *array, const char *index, uint64_t word,
                         bool may_stray) {
    if (array->by_value && !index) return wgsl_argument(writer, value_offset(writer, array) + word * WORD, 0);
    if (array->by_value) {
        const char *at = sum(writer, index, array->first_word + word);
        if (may_stray)
            at = text_of(writer->scratch, "min(%s, %" PRIu64 "u)", at, array->first_word + element_count(array) - 1);
        return text_of(writer->scratch, "given[(%s) >> 2u][(%s) & 3u]", at, at);
    }
    const char *element = wgsl_element_at(writer, array, index, word, may_stray);
    return array->width == 1 ? element : text_of(writer->scratch, "%s.%c", element, "xyzw"[word % array->width]);
}

static bool suits_float_atomics(const ir_inst *access, const plait_type *type) {
    static const bool allowed[IR_OP_COUNT] = {
        [IR_LOAD] = true,       [IR_STORE] = true,      [IR_ATOMIC_LOAD] = true,    [IR_ATOMIC_STORE] = true,
        [IR_ATOMIC_ADD] = true, [IR_ATOMIC_SUB] = true, [IR_ATOMIC_EXCHANGE] = true};
    return allowed[access->op] && type->scalar == PLAIT_F32;
}

static void note_access(wgsl_writer *writer, const ir_inst *access) {
    wgsl_array *array = wgsl_array_of(writer, access->variable);
    const plait_type *type = access->variable->type;
    array->owner = owner_of(writer, access->variable);
    array->by_value =
        ir_is_binding(array->owner) && writer->placements[slot_number(writer, array->owner)] == WGSL_BY_VALUE;
    for (uint32_t i = 0; i < access->immediate; i++) {
        const ir_value *index = ir_access_path(access)[i];
        if (!ir_is_constant(index)) array->strides |= (uint32_t)type->stride;
        type = ir_type_child(type, index->bits);
    }
    if (ir_op_is_matrix(access->op)) { // it moves one element at a time, at any word
        type = ir_type_scalar(ir_matrix_moved(access).scalar);
        array->strides |= WORD;
    }
    // Part of a word may be another invocation's, which only an atomic leaves alone.
    bool is_partial_word = type->align < WORD || type->size % WORD, is_shared = array->owner->space != IR_SPACE_PRIVATE;
    array->widest = MAX(array->widest, MIN((type->align - 1) / WORD + 1, WIDEST));
    array->atomic |=
        ir_ops[access->op].rule == IR_RULE_ATOMIC || (ir_op_writes(access->op) && is_partial_word && is_shared);
    array->by_bytes |= array->strides % WORD || (access->op == IR_ZERO && is_partial_word && access->immediate) ||
                       (ir_is_binding(access->variable) && access->variable->type->align < WORD);
    array->is_signed |= (access->op == IR_ATOMIC_MIN || access->op == IR_ATOMIC_MAX) && type->scalar == PLAIT_I32;
    array->adds_floats |= (access->op == IR_ATOMIC_ADD || access->op == IR_ATOMIC_SUB) && type->scalar == PLAIT_F32;
    array->needs_integers |= !suits_float_atomics(access, type);
}

static const char *element_type(const wgsl_array *array) {
    static const char *const by_width[WIDEST + 1] = {[1] = "u32", [2] = "vec2u", [4] = "vec4u"};
    return !array->atomic     ? by_width[array->width]
           : array->is_float  ? "atomic<f32>"
           : array->is_signed ? "atomic<i32>"
                              : "atomic<u32>";
}

static void declare_binding(wgsl_writer *writer, wgsl_array *array) {
    wgsl_interface *interface = writer->interface;
    size_t slot = slot_number(writer, array->owner);
    if (array->by_value) {
        array->first_word = (uint32_t)interface->words.count;
        for (size_t i = 0; array->strides && i < array->owner->type->size; i += WORD)
            add_word(writer, value_offset(writer, array) + i, 0);
        return;
    }
    bool writable = wgsl_is_writable(array->owner) || writer->placements[slot] == WGSL_WRITABLE;
    text_format(&writer->module, "@group(0) @binding(%zu) var<storage, %s> m%" PRIu32 ": array<%s>;\n",
                WGSL_FIRST_BUFFER_BINDING + interface->buffers.count, writable ? "read_write" : "read",
                array->owner->index, element_type(array));
    LIST_PUSH(writer->arena, &interface->buffers, (wgsl_buffer){(uint8_t)slot, writable});
}

static void write_zero(wgsl_writer *writer, const wgsl_array *array, const char *index, uint64_t element) {
    const char *lvalue = wgsl_element_at(writer, array, index, element * array->width, false);
    if (array->atomic) wgsl_line(writer, "atomicStore(&%s, 0);", lvalue);
    if (!array->atomic) wgsl_line(writer, "%s = %s();", lvalue, element_type(array));
}

// WGSL requires workgroup memory to start as zeros, but wgpu-native does not zero it.
static void zero_workgroup_array(wgsl_writer *writer, const wgsl_array *array) {
    const uint32_t *size = writer->kernel->workgroup_size;
    uint64_t count = element_count(array), invocations = (uint64_t)size[0] * size[1] * size[2], done = 0;
    for (; count / invocations <= MAX_UNROLLED_ZEROING && done + invocations <= count; done += invocations)
        write_zero(writer, array, "index", done);
    if (done == count) return;
    if (count - done < invocations) {
        wgsl_line(writer, "if index < %" PRIu64 "u {", count - done);
        write_zero(writer, array, "index", done);
    } else {
        writer->has_loops = true;
        wgsl_line(writer, "for (var i = index; i < %" PRIu64 "u; i += %" PRIu64 "u) {", count, invocations);
        write_zero(writer, array, "i", 0);
    }
    wgsl_line(writer, "}");
}

// An element is as wide as the widest access, while every index moves by whole elements: so which word of an element
// an access touches is always a constant.
static void declare(wgsl_writer *writer, wgsl_array *array) {
    const ir_variable *owner = array->owner;
    array->is_float =
        writer->options->has_float_atomics && ir_is_binding(owner) && array->adds_floats && !array->needs_integers;
    bool is_narrow =
        array->atomic || array->by_value || array->by_bytes || owner->space == IR_SPACE_PRIVATE || owner->contents;
    array->width = is_narrow ? 1 : 1u << __builtin_ctz(array->widest | array->strides / WORD);
    if (ir_is_binding(owner)) {
        declare_binding(writer, array);
        return;
    }
    const char *name = text_of(writer->scratch, "m%" PRIu32, owner->index);
    const char *type = text_of(writer->scratch, "array<%s, %" PRIu64 ">", element_type(array), element_count(array));
    if (owner->space == IR_SPACE_PRIVATE) {
        wgsl_var(writer, name, type);
    } else if (owner->contents) {
        // wgpu copies a `const` to index it. A driver can see that this is never written.
        text_format(&writer->module, "var<private> %s = %s(", name, type);
        ir_print_contents(&writer->module, owner);
        text_format(&writer->module, ");\n");
    } else {
        text_format(&writer->module, "var<workgroup> %s: %s;\n", name, type);
        if (writer->needs_zeros) zero_workgroup_array(writer, array);
    }
}

void wgsl_choose_arrays(wgsl_writer *writer) {
    size_t count = writer->kernel->variables.count;
    writer->arrays = ARENA_NEW(writer->scratch, wgsl_array, count);
    ir_inst_list all = ir_list_instructions(writer->scratch, writer->kernel);
    uint32_t repeats_until = writer->kernel->functions.count ? UINT32_MAX : 0; // the id after the loops so far
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op == IR_LOOP && inst->id >= repeats_until) repeats_until = ir_last_id(inst) + 1;
        if (!ir_op_is_access(inst->op)) continue;
        wgsl_array *array = wgsl_array_of(writer, inst->variable);
        if (inst->op == IR_ZERO && !array->owner && inst->id >= repeats_until) array->redundant_zero = inst;
        note_access(writer, inst);
    }
    for (size_t i = 0; i < count; i++)
        writer->indexes_arguments |= writer->arrays[i].by_value && writer->arrays[i].strides;
}

void wgsl_write_arrays(wgsl_writer *writer) {
    size_t count = writer->kernel->variables.count;
    bool shares = false;
    for (wgsl_array *array = writer->arrays; array < writer->arrays + count; array++) {
        if (!array->owner) continue;
        declare(writer, array);
        shares |= array->owner->space == IR_SPACE_WORKGROUP;
    }
    if (shares && writer->needs_zeros) wgsl_line(writer, "workgroupBarrier();");
}
