// Loads, stores and atomics in CUDA. An access that may be out of range stands in an if, except for many loads of
// read-only storage, which read zeros from elsewhere instead. NVRTC does not unroll or overlap loads that each have a
// branch.
#include <inttypes.h>

#include "compiler/emit/cuda/writer.h"

// A vector whose components have up to 32 bits moves in one instruction, or for a vec3 in two. Each of those would take
// shared memory as long as one of four components, so a load from there takes the padding too. `through` is what loads
// from a pointer: "*" or "__ldg".
static void move_components(c_writer *writer, const ir_inst *access, const char *address, const char *through) {
    const plait_type *type = ir_access_type(access);
    const char *scalar = c_stored_type(type->scalar);
    for (uint32_t first = 0, count = 0, components = ir_type_components(type); first < components; first += count) {
        uint32_t size = ir_scalars[type->scalar].size;
        uint64_t spacing = cuda_spacing(writer, access->variable);
        bool loads_padding = access->op == IR_LOAD && access->variable->space == IR_SPACE_WORKGROUP;
        count = size > 4 || spacing > 1 ? 1 : components - first == 3 && !loads_padding ? 2 : components - first;
        const char *piece = count == 1 ? scalar : text_of(writer->scratch, "%sx%" PRIu32, scalar, count + count % 2);
        const char *at = first ? text_of(writer->scratch, "%s + %" PRIu64, address, spacing * first * size) : address;
        text list = {.arena = writer->scratch};
        for (uint32_t i = 0; i < count; i++) {
            if (access->op != IR_LOAD) {
                text_format(&list, "%s(%s)%s", i ? ", " : "", scalar,
                            c_value(writer, ir_access_data(access)[first + i]));
            } else {
                text_format(&list, " %s = components.%c;", c_value(writer, &access->results[first + i]), "xyzw"[i]);
            }
        }
        if (access->op != IR_LOAD) {
            c_line(writer, "*(%s *)(%s) = %s{%s};", piece, at, piece, list.bytes);
        } else if (count == 1) {
            c_line(writer, "%s = %s((%s *)(%s));", c_value(writer, &access->results[first]), through, piece, at);
        } else {
            c_line(writer, "{ %s components = %s((%s *)(%s));%s }", piece, through, piece, at, list.bytes);
        }
    }
}

static const char *address_of(c_writer *writer, const ir_inst *access) {
    uint64_t spacing = cuda_spacing(writer, access->variable);
    const char *offset = c_offset(writer, access);
    if (spacing > 1) offset = text_of(writer->scratch, "(%s) * %" PRIu64, offset, spacing);
    return text_of(writer->scratch, "m%" PRIu32 " + %s", access->variable->index, offset);
}

// NVRTC 13.0 moves such a load past a store to the same place, so nothing may write the memory.
static bool may_read_zeros_instead(c_writer *writer, const ir_inst *access) {
    return access->op == IR_LOAD && access->variable->space == IR_SPACE_STORAGE && !access->variable->written &&
           !cuda_of(writer)->subset &&
           !ir_slot_may_alias(writer->signature, ir_slot_of(writer->signature, access->variable));
}

// An if is an instruction shorter, and no worse in a loop that branches anyway, unless short_ifs.c has just removed
// one. A fallback keeps its ifs too, or NVRTC would merge its loads with the unchecked ones.
static bool reads_zeros_instead(c_writer *writer, const ir_inst *access) {
    const cuda_writer *own = cuda_of(writer);
    return may_read_zeros_instead(writer, access) && !ir_is_constant(access->operands[0]) && !own->is_in_fallback &&
           (!own->loop_branches || ir_defined_by(access->operands[0], IR_AND));
}

// For `bytes` that lie `start` past the load's own address. A member's offset is added last, so that the loads of one
// element share their choice.
static const char *address_or_zeros(c_writer *writer, const ir_inst *load, int32_t start, uint64_t bytes) {
    enum { ZEROS = 256 }; // bytes, as in the prelude
    const plait_type *type = load->variable->type;
    ir_value **path = ir_access_path(load);
    uint64_t fixed = (uint64_t)(int64_t)start;
    for (uint32_t i = 0; i < load->immediate; type = ir_type_child(type, path[i++]->bits))
        if (ir_is_constant(path[i])) fixed += ir_type_child_offset(type, path[i]->bits);
    if (fixed > ZEROS - bytes || fixed % bytes) fixed = 0;
    return text_of(writer->scratch, "(%s ? %s + %" PRId64 " : (char *)zeros) + %" PRIu64,
                   c_value(writer, load->operands[0]), address_of(writer, load), start - (int64_t)fixed, fixed);
}

// Loads of whole words

// Defines `wordsN`, by the access's id, as that many bytes from memory, or zeros unless the condition holds.
static void load_words(c_writer *writer, const ir_inst *load, int32_t start, uint32_t bytes) {
    const char *type = bytes == 4 ? "u32" : bytes == 8 ? "u32x2" : "u32x4";
    if (reads_zeros_instead(writer, load))
        return c_line(writer, "%s words%" PRIu32 " = *(%s *)(%s);", type, load->id, type,
                      address_or_zeros(writer, load, start, bytes));
    c_line(writer, "%s words%" PRIu32 " = {};", type, load->id);
    c_line(writer, "if (%s) words%" PRIu32 " = *(%s *)(%s + %" PRId32 ");", c_value(writer, load->operands[0]),
           load->id, type, address_of(writer, load), start);
}

// The value of that size at an offset in `wordsN`.
static const char *unpack(c_writer *writer, const ir_inst *load, const ir_value *value, uint32_t size,
                          uint32_t offset) {
    bool is_one_word = !cuda_of(writer)->merged[load->id] && ir_access_type(load)->size <= 4;
    const char *bits =
        text_of(writer->scratch, is_one_word ? "words%" PRIu32 : "words%" PRIu32 ".%c", load->id, "xyzw"[offset / 4]);
    if (size < 4) bits = text_of(writer->scratch, "(u%" PRIu32 ")(%s >> %" PRIu32 ")", 8 * size, bits, offset % 4 * 8);
    return ir_scalar_is(value->type, IR_CLASS_FLOAT)
               ? text_of(writer->scratch, "%s_of_bits(%s)", c_type(value->type), bits)
               : bits;
}

// Halves and bytes are unpacked after the guard. Inside it, that would wait for this load before the next one could be
// issued.
static bool loads_whole_words(c_writer *writer, const ir_inst *load) {
    const plait_type *type = ir_access_type(load);
    const ir_slot *slot = ir_slot_of(writer->signature, load->variable);
    return load->op == IR_LOAD && slot && !slot->value_offset && type->size == type->align && type->size >= 4 &&
           ir_scalars[type->scalar].size < 4;
}

static void write_load_of_words(c_writer *writer, const ir_inst *load) {
    const plait_type *type = ir_access_type(load);
    uint32_t size = ir_scalars[type->scalar].size;
    load_words(writer, load, 0, (uint32_t)type->size);
    for (uint32_t i = 0; i < load->result_count; i++)
        c_line(writer, "%s = %s;", c_definition(writer, &load->results[i]),
               unpack(writer, load, &load->results[i], size, i * size));
}

static void write_merged(c_writer *writer, const merged_access *group) {
    const ir_inst *first = group->members[0];
    if (first->op == IR_LOAD) load_words(writer, first, group->start, 4 * group->words);
    text words = {.arena = writer->scratch};
    for (uint32_t i = 0; i < group->words; i++) {
        const ir_value *value = group->values[i];
        if (first->op == IR_STORE)
            text_format(&words, value->type == PLAIT_F32 ? "%sbits_of_f32(%s)" : "%s%s", i ? ", " : "",
                        c_value(writer, value));
        else if (value)
            c_line(writer, "%s = %s;", c_definition(writer, value), unpack(writer, first, value, 4, 4 * i));
    }
    if (first->op == IR_STORE)
        c_line(writer, "if (%s) *(u32x%" PRIu32 " *)(%s + %" PRId32 ") = {%s};", c_value(writer, first->operands[0]),
               group->words, address_of(writer, first), group->start, words.bytes);
}

// The others

// The first of a load's stores copies all its bytes. False if folding has made the data a constant.
static bool write_async_store(c_writer *writer, const ir_inst *store) {
    const ir_inst *load = ir_defined_by(ir_access_data(store)[0], IR_ASYNC_LOAD);
    if (load && ir_access_data(store)[0] == load->results)
        c_line(writer, "if (%s) copy_async<%" PRIu64 ">(%s, %s, %s);", c_value(writer, store->operands[0]),
               ir_access_type(load)->size, address_of(writer, store), address_of(writer, load),
               c_value(writer, load->operands[0]));
    return load;
}

// A branch around an atomic keeps the loads of later iterations from being issued early, which made a histogram a third
// slower. An atomic that is out of range goes to a spare word instead, and then gives 0, and for a compare-exchange
// true.
static void write_workgroup_atomic(c_writer *writer, const ir_inst *access, const char *address) {
    const char *condition = c_value(writer, access->operands[0]);
    for (uint32_t i = 0; i < access->result_count; i++)
        c_line(writer, "%s;", c_definition(writer, &access->results[i]));
    c_write_access(writer, access,
                   text_of(writer->scratch, "%s ? %s : workgroup_memory + %" PRIu64, condition, address,
                           ir_round_up(writer->signature->workgroup_bytes, 16)));
    for (uint32_t i = 0; i < access->result_count; i++)
        c_line(writer, "if (!%s) %s = %" PRIu32 ";", condition, c_value(writer, &access->results[i]), i);
}

// A small uniform has both a pointer and room in the launch's parameters. Code that serves every launch takes the
// parameters where the pointer is null. Other code assumes that it is, and so reads them as instructions' operands.
static void read_small_uniform(c_writer *writer, const ir_inst *load) {
    const ir_variable *variable = load->variable;
    uint8_t *assumptions = cuda_of(writer)->assumptions;
    move_components(
        writer, load,
        text_of(writer->scratch, "(char *)&m%" PRIu32 "_value + %s", variable->index, c_offset(writer, load)), "*");
    if (assumptions) assumptions[writer->signature->locations[variable->index]] |= ASSUMES_BY_VALUE;
    if (assumptions || variable->by_value) return;
    c_line(writer, "if (m%" PRIu32 ") {", variable->index);
    move_components(writer, load, address_of(writer, load), "__ldg");
    c_line(writer, "}");
}

// Private memory starts as zeros, so a variable's first access need not make it so again.
static void write_zeros(c_writer *writer, const ir_inst *access, bool is_first) {
    if (is_first && !cuda_of(writer)->loop && !writer->kernel->functions.count) return;
    uint64_t spacing = cuda_spacing(writer, access->variable);
    c_begin_guard(writer, access);
    if (spacing == 1) c_write_access(writer, access, address_of(writer, access));
    if (spacing > 1)
        c_line(writer, "zero_interleaved<%" PRIu64 ", %" PRIu64 ">(%s);", ir_access_type(access)->size, spacing,
               address_of(writer, access));
    c_end_guard(writer, access);
}

static void write_move(c_writer *writer, const ir_inst *access) {
    const ir_slot *slot = ir_slot_of(writer->signature, access->variable);
    if (loads_whole_words(writer, access)) return write_load_of_words(writer, access);
    if (reads_zeros_instead(writer, access)) {
        for (uint32_t i = 0; i < access->result_count; i++)
            c_line(writer, "%s;", c_definition(writer, &access->results[i]));
        return move_components(writer, access, address_or_zeros(writer, access, 0, ir_access_type(access)->align), "*");
    }
    // The bindings' types may differ, from which the compiler would conclude that a load can move past this store.
    if (slot && access->op == IR_STORE && ir_slot_may_alias(writer->signature, slot))
        c_line(writer, "asm volatile(\"\" ::: \"memory\");");
    c_begin_guard(writer, access);
    if (slot && slot->value_offset) {
        read_small_uniform(writer, access);
    } else {
        move_components(writer, access, address_of(writer, access), "*");
    }
    c_end_guard(writer, access);
}

static void write_atomic(c_writer *writer, const ir_inst *access) {
    if (access->variable->space == IR_SPACE_WORKGROUP && !ir_is_constant(access->operands[0]))
        return write_workgroup_atomic(writer, access, address_of(writer, access));
    c_begin_guard(writer, access);
    c_write_access(writer, access, address_of(writer, access));
    c_end_guard(writer, access);
}

void cuda_write_access(c_writer *writer, const ir_inst *access) {
    const merged_access *group = cuda_of(writer)->merged[access->id];
    bool *is_touched = &cuda_of(writer)->is_touched[access->variable->index], is_first = !*is_touched;
    *is_touched = true;
    if (group && merged_stands_at(group, access)) write_merged(writer, group);
    if (group || access->op == IR_ASYNC_LOAD || (access->op == IR_ASYNC_STORE && write_async_store(writer, access)))
        return;
    if (access->op == IR_ZERO) return write_zeros(writer, access, is_first);
    ir_ops[access->op].rule == IR_RULE_ATOMIC ? write_atomic(writer, access) : write_move(writer, access);
}
