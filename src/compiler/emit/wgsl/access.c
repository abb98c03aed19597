// Loads, stores and atomics as WGSL statements on arrays of words. An 8- or 16-bit scalar is some bits of a word.
#include <inttypes.h>

#include "compiler/emit/wgsl/writer.h"

enum { WORD = sizeof(uint32_t), MAX_WORDS = 2 * IR_MAX_COMPONENTS, MAX_UNROLLED_ZEROS = 16 };

// The words that an access touches.
typedef struct span {
    const ir_inst *access;
    const wgsl_array *array;
    const char *condition; // NULL if it always holds
    bool may_stray;        // it is made even where its condition fails
    const char *index;     // in elements, or NULL for none
    uint64_t first, count; // in words, from there
    const char *shift;     // in bits, from the start of the first word, or NULL for none
    const char *byte;      // in an array by bytes, where it starts; NULL if that is a constant
    uint64_t size;         // in bytes
    plait_scalar scalar;
} span;

static span locate(wgsl_writer *writer, const ir_inst *access) {
    span at = {.access = access, .array = wgsl_array_of(writer, access->variable)};
    if (!ir_is_constant(access->operands[0])) at.condition = wgsl_value(writer, access->operands[0]);
    const char *start = wgsl_start_of(writer, access->variable);
    text index = {.arena = writer->scratch};
    text_format(&index, "%s", start ? start : "");
    const plait_type *type = access->variable->type;
    uint64_t offset = 0, unit = at.array->by_bytes ? 1 : WORD * at.array->width;
    for (uint32_t i = 0; i < access->immediate; i++) {
        const ir_value *subscript = ir_access_path(access)[i];
        if (ir_is_constant(subscript)) {
            offset += ir_type_child_offset(type, subscript->bits);
        } else {
            text_format(&index, subscript->type == PLAIT_U32 ? "%s%s" : "%su32(%s)", index.size ? " + " : "",
                        wgsl_value(writer, subscript));
            if (type->stride != unit) text_format(&index, " * %" PRIu32 "u", (uint32_t)(type->stride / unit));
        }
        type = ir_type_child(type, subscript->bits);
    }
    at.size = type->size;
    at.count = (type->size - 1) / WORD + 1;
    at.scalar = type->scalar;
    if (at.array->by_bytes && (index.size || access->op == IR_ZERO)) {
        at.byte = text_of(writer->scratch, "at%" PRIu32, access->id);
        wgsl_line(writer, "let %s = %s + %" PRIu32 "u;", at.byte, index.size ? index.bytes : "0u", (uint32_t)offset);
        at.index = text_of(writer->scratch, "(%s >> 2u)", at.byte);
        if (type->align < WORD) at.shift = text_of(writer->scratch, "((%s & 3u) * 8u)", at.byte);
    } else {
        at.index = index.size ? index.bytes : NULL;
        at.first = offset / WORD;
        if (offset % WORD) at.shift = wgsl_constant(writer, PLAIT_U32, offset % WORD * 8);
    }
    return at;
}

static const char *word_of(wgsl_writer *writer, const span *at, uint64_t word) {
    return wgsl_word_at(writer, at->array, at->index, at->first + word, at->may_stray);
}

// From a u32 to the type of the array's atomics, and back.
static const char *as_element(wgsl_writer *writer, const span *at, const char *word) {
    if (!at->array->is_signed && !at->array->is_float) return word;
    return text_of(writer->scratch, "bitcast<%s>(%s)", at->array->is_float ? "f32" : "i32", word);
}

static const char *from_element(wgsl_writer *writer, const span *at, const char *element) {
    return at->array->is_signed || at->array->is_float ? text_of(writer->scratch, "bitcast<u32>(%s)", element)
                                                       : element;
}

static const char *from_words(wgsl_writer *writer, plait_scalar type, const char *const *words) {
    if (type == PLAIT_BOOL) return text_of(writer->scratch, "(%s != 0u)", *words);
    const char *bits = ir_scalars[type].size == WORD
                           ? *words
                           : text_of(writer->scratch, "u64(%s) | (u64(%s) << 32u)", *words, words[1]);
    if (ir_scalar_is(type, IR_CLASS_UNSIGNED)) return bits;
    return text_of(writer->scratch, "bitcast<%s>(%s)", ir_scalars[type].name, bits);
}

const char *wgsl_word_of(wgsl_writer *writer, const ir_value *value, uint32_t which) {
    if (ir_is_constant(value)) return wgsl_constant(writer, PLAIT_U32, (uint32_t)(value->bits >> 32 * which));
    const char *name = wgsl_value(writer, value);
    if (value->type == PLAIT_U32) return name;
    if (value->type == PLAIT_BOOL) return text_of(writer->scratch, "u32(%s)", name);
    if (ir_scalars[value->type].size == WORD) return text_of(writer->scratch, "bitcast<u32>(%s)", name);
    return text_of(writer->scratch, "u32(bitcast<u64>(%s)%s)", name, which ? " >> 32u" : "");
}

static const char *shifted(wgsl_writer *writer, const char *word, const char *direction, const char *bits) {
    return bits ? text_of(writer->scratch, "(%s %s %s)", word, direction, bits) : word;
}

static const char *low_bytes(wgsl_writer *writer, uint64_t count) {
    return text_of(writer->scratch, "0x%" PRIX32 "u", UINT32_MAX >> 8 * (WORD - count));
}

static const char *component_of(wgsl_writer *writer, const span *at, const char *const *words, uint32_t component) {
    uint32_t size = ir_scalars[at->scalar].size, offset = component * size;
    if (size >= WORD) return from_words(writer, at->scalar, words + offset / WORD);
    return text_of(writer->scratch, "((%s >> %" PRIu32 "u) & %s)",
                   shifted(writer, words[offset / WORD], ">>", at->shift), offset % WORD * 8, low_bytes(writer, size));
}

// One of the words that a store writes, before any shift.
static const char *stored_word(wgsl_writer *writer, const span *at, uint32_t word) {
    ir_value **data = ir_access_data(at->access);
    uint32_t size = ir_scalars[at->scalar].size;
    if (size >= WORD) return wgsl_word_of(writer, data[word * WORD / size], word % (size / WORD));
    text joined = {.arena = writer->scratch};
    for (uint32_t byte = 0; byte < WORD && word * WORD + byte < at->size; byte += size)
        text_format(&joined, "%s((%s & %s) << %" PRIu32 "u)", byte ? " | " : "",
                    wgsl_value(writer, data[(word * WORD + byte) / size]), low_bytes(writer, size), 8 * byte);
    return text_of(writer->scratch, "(%s)", joined.bytes);
}

static void define_unless_failed(wgsl_writer *writer, const span *at, const ir_value *result, const char *value) {
    if (at->condition)
        value = text_of(writer->scratch, "select(%s(), %s, %s)", ir_scalars[result->type].name, value, at->condition);
    wgsl_define(writer, result, value);
}

// An index out of range is harmless, so a load needs no branch and can be issued early. Its value is selected
// afterwards.
static void write_load(wgsl_writer *writer, span *at) {
    const wgsl_array *array = at->array;
    at->may_stray = at->condition;
    // In a coarsened kernel the condition stands for a branch too, whose loads should cost no bandwidth.
    if (at->condition && at->index && writer->interface->groups_per_block > 1)
        at->index = text_of(writer->scratch, "select(0u, %s, %s)", at->index, at->condition);
    const char *words[MAX_WORDS] = {0}, *element = NULL;
    for (uint64_t i = 0; i < at->count; i++) {
        uint64_t component = (at->first + i) % array->width;
        if (array->width == 1 || at->count == 1) {
            words[i] = word_of(writer, at, i);
            if (array->atomic)
                words[i] = from_element(writer, at, text_of(writer->scratch, "atomicLoad(&%s)", words[i]));
            continue;
        }
        if (i == 0 || component == 0) {
            element = text_of(writer->scratch, "e%" PRIu32 "_%" PRIu64, at->access->id, i);
            wgsl_line(writer, "let %s = %s;", element,
                      wgsl_element_at(writer, array, at->index, at->first + i, at->may_stray));
        }
        words[i] = text_of(writer->scratch, "%s.%c", element, "xyzw"[component]);
    }
    for (uint32_t i = 0; i < at->access->result_count; i++)
        define_unless_failed(writer, at, &at->access->results[i], component_of(writer, at, words, i));
}

// Each bit changes at most once, and the rest of the word never, whoever else stores to it meanwhile.
static void write_part_of_word(wgsl_writer *writer, const span *at, uint32_t word) {
    const char *lvalue = word_of(writer, at, word);
    const char *mask = shifted(writer, low_bytes(writer, at->size % WORD), "<<", at->shift);
    const char *bits = shifted(writer, stored_word(writer, at, word), "<<", at->shift);
    if (!at->array->atomic) {
        wgsl_line(writer, "%s = (%s & ~%s) | %s;", lvalue, lvalue, mask, bits);
        return;
    }
    const char *kept = text_of(writer->scratch, "~%s | %s", mask, bits);
    wgsl_line(writer, "atomicAnd(&%s, %s);", lvalue, as_element(writer, at, kept));
    wgsl_line(writer, "atomicOr(&%s, %s);", lvalue, as_element(writer, at, bits));
}

// An element is stored whole only where all its words are the access's own.
static void write_store(wgsl_writer *writer, const span *at) {
    uint32_t width = at->array->width, whole = at->size / WORD;
    if (whole < at->count) write_part_of_word(writer, at, whole);
    for (uint32_t i = 0, count; i < whole; i += count) {
        count = (at->first + i) % width == 0 && i + width <= whole ? width : 1;
        text words = {.arena = writer->scratch};
        for (uint32_t word = i; word < i + count; word++)
            text_format(&words, "%s%s", words.size ? ", " : "", stored_word(writer, at, word));
        if (at->array->atomic) {
            wgsl_line(writer, "atomicStore(&%s, %s);", word_of(writer, at, i), as_element(writer, at, words.bytes));
        } else if (count == 1) {
            wgsl_line(writer, "%s = %s;", word_of(writer, at, i), words.bytes);
        } else {
            wgsl_line(writer, "%s = vec%" PRIu32 "u(%s);",
                      wgsl_element_at(writer, at->array, at->index, at->first + i, false), count, words.bytes);
        }
    }
}

static void write_zero_bytes(wgsl_writer *writer, span *at) {
    writer->has_loops = true;
    wgsl_line(writer, "for (var i = %s; i < %s + %" PRIu64 "u; i += 1u) {", at->byte, at->byte, at->size);
    at->index = "(i >> 2u)";
    wgsl_line(writer, "%s &= ~(0xFFu << ((i & 3u) * 8u));", word_of(writer, at, 0));
    wgsl_line(writer, "}");
}

static void write_zeros(wgsl_writer *writer, span *at) {
    if (at->access->immediate && (at->shift || at->size % WORD)) {
        write_zero_bytes(writer, at);
        return;
    }
    bool loops = at->count > MAX_UNROLLED_ZEROS;
    if (loops) {
        writer->has_loops = true;
        wgsl_line(writer, "for (var i = 0u; i < %" PRIu64 "u; i += 1u) {", at->count);
        at->index = text_of(writer->scratch, "%s + i", at->index ? at->index : "0u");
    }
    for (uint64_t i = 0; i < (loops ? 1 : at->count); i++) wgsl_line(writer, "%s = 0u;", word_of(writer, at, i));
    if (loops) wgsl_line(writer, "}");
}

// Atomics

static const struct atomic_spelling {
    const char *function;
    const char *no_change[2]; // the operand that leaves a u32, and an i32, as it is
} atomics[IR_OP_COUNT] = {
    [IR_ATOMIC_LOAD] = {"atomicLoad", {0}},
    [IR_ATOMIC_STORE] = {"atomicStore", {0}},
    [IR_ATOMIC_ADD] = {"atomicAdd", {"0u", "0u"}},
    [IR_ATOMIC_SUB] = {"atomicSub", {"0u", "0u"}},
    [IR_ATOMIC_MIN] = {"atomicMin", {"0xFFFFFFFFu", "0x7FFFFFFFu"}},
    [IR_ATOMIC_MAX] = {"atomicMax", {"0u", "0x80000000u"}},
    [IR_ATOMIC_AND] = {"atomicAnd", {"0xFFFFFFFFu", "0xFFFFFFFFu"}},
    [IR_ATOMIC_OR] = {"atomicOr", {"0u", "0u"}},
    [IR_ATOMIC_XOR] = {"atomicXor", {"0u", "0u"}},
    [IR_ATOMIC_EXCHANGE] = {"atomicExchange", {0}},
};

// wgpu adds floats atomically only in buffers, and only on some devices. Also, one struct may hold atomics of several
// types, while its array has one. These cases take a compare-and-swap loop.
static bool is_emulated(const span *at) {
    ir_op op = at->access->op;
    if (at->scalar == PLAIT_F32) return (op == IR_ATOMIC_ADD || op == IR_ATOMIC_SUB) && !at->array->is_float;
    return (op == IR_ATOMIC_MIN || op == IR_ATOMIC_MAX) && at->array->is_signed && at->scalar == PLAIT_U32;
}

static void write_exchange_loop(wgsl_writer *writer, const span *at, const char *old, const char *operand) {
    ir_op op = at->access->op;
    const char *lvalue = word_of(writer, at, 0);
    const char *result =
        at->scalar == PLAIT_F32
            ? text_of(writer->scratch, "bitcast<u32>(bitcast<f32>(%s) %c %s)", old, op == IR_ATOMIC_ADD ? '+' : '-',
                      wgsl_value(writer, ir_access_data(at->access)[0]))
            : text_of(writer->scratch, "%s(%s, %s)", op == IR_ATOMIC_MIN ? "min" : "max", old, operand);
    writer->has_loops = true;
    wgsl_line(writer, "%s = u32(atomicLoad(&%s));", old, lvalue);
    wgsl_line(writer, "loop {");
    wgsl_line(writer, "let tried = atomicCompareExchangeWeak(&%s, %s, %s);", lvalue, as_element(writer, at, old),
              as_element(writer, at, result));
    wgsl_line(writer, "if tried.exchanged { break; }");
    wgsl_line(writer, "%s = u32(tried.old_value);", old);
    wgsl_line(writer, "}");
}

// The rest of an atomic op, after `operand` is chosen: it leaves the old word in `old`.
static void write_atomic_call(wgsl_writer *writer, const span *at, const char *old, const char *operand) {
    const ir_inst *access = at->access;
    const char *lvalue = word_of(writer, at, 0);
    if (access->op == IR_ATOMIC_COMPARE_EXCHANGE) {
        // On Vulkan it never fails spuriously, so the old value tells whether it was exchanged.
        wgsl_line(writer, "%s = u32(atomicCompareExchangeWeak(&%s, %s, %s).old_value);", old, lvalue,
                  as_element(writer, at, operand),
                  as_element(writer, at, wgsl_word_of(writer, ir_access_data(access)[1], 0)));
    } else if (is_emulated(at)) {
        write_exchange_loop(writer, at, old, operand);
    } else {
        const char *call = text_of(writer->scratch, "%s(&%s%s%s)", atomics[access->op].function, lvalue,
                                   operand ? ", " : "", operand ? as_element(writer, at, operand) : "");
        if (access->result_count) wgsl_line(writer, "%s = %s;", old, from_element(writer, at, call));
        if (!access->result_count) wgsl_line(writer, "%s;", call);
    }
}

// A branch around an atomic keeps the loads of later iterations from being issued early. So in workgroup memory, one
// that is out of range goes to the word that it is clamped to, and changes nothing there.
static void write_atomic(wgsl_writer *writer, span *at) {
    const ir_inst *access = at->access;
    const char *operand = ir_ops[access->op].operands ? wgsl_word_of(writer, ir_access_data(access)[0], 0) : NULL;
    const char *no_change = is_emulated(at) ? NULL : atomics[access->op].no_change[at->scalar == PLAIT_I32];
    bool branches = at->condition && !(no_change && access->variable->space == IR_SPACE_WORKGROUP);
    at->may_stray = at->condition && !branches;
    if (at->may_stray) operand = text_of(writer->scratch, "select(%s, %s, %s)", no_change, operand, at->condition);
    const char *old = text_of(writer->scratch, "old%" PRIu32, access->id);
    if (access->result_count) wgsl_line(writer, "var %s = 0u;", old);
    if (branches) wgsl_line(writer, "if %s {", at->condition);
    write_atomic_call(writer, at, old, operand);
    if (branches) wgsl_line(writer, "}");
    if (access->result_count) define_unless_failed(writer, at, access->results, from_words(writer, at->scalar, &old));
    if (access->op == IR_ATOMIC_COMPARE_EXCHANGE) {
        const char *condition = at->condition ? at->condition : "true";
        wgsl_define(writer, &access->results[1], text_of(writer->scratch, "(%s == %s) | !%s", old, operand, condition));
    }
}

void wgsl_write_access(wgsl_writer *writer, const ir_inst *access) {
    if (access == wgsl_array_of(writer, access->variable)->redundant_zero) return;
    span at = locate(writer, access);
    if (ir_ops[access->op].rule == IR_RULE_ATOMIC) {
        if (at.count != 1)
            abandon(error_set(PLAIT_ERROR_UNSUPPORTED,
                              "kernel '%s' uses an atomic<%s>, which WebGPU lacks. Fix: use 32-bit atomics, or run it "
                              "on cuda or cpu.",
                              writer->kernel->name, ir_scalars[at.scalar].name));
        write_atomic(writer, &at);
    } else if (access->op == IR_LOAD) {
        write_load(writer, &at);
    } else {
        if (at.condition) wgsl_line(writer, "if %s {", at.condition);
        if (access->op == IR_STORE) write_store(writer, &at);
        if (access->op == IR_ZERO) write_zeros(writer, &at);
        if (at.condition) wgsl_line(writer, "}");
    }
}
