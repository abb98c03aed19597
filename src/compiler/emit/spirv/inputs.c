// What a module is given: built-in variables for its ids, and push constants for the launch's arguments.
#include <sys/param.h>

#include "compiler/emit/spirv/memory.h"

enum { WORD = sizeof(uint32_t), SOURCE_COUNT = SPIRV_PUSH_TABLES + 2 };

// Room is kept for the two addresses, which cannot themselves be read from memory.
enum { RESERVED_WORDS = SOURCE_COUNT - SPIRV_PUSH_ARGUMENTS };

typedef struct spirv_inputs {
    spirv_id push_constants;
    uint8_t position[SOURCE_COUNT]; // among the push constants, plus 1; or 0
    uint32_t room;                  // for further words of the arguments
    map built_ins, tables, whole;
    ir_uniformity uniformity; // found when it is first needed

    map in_prologue; // of the current function
} spirv_inputs;

void spirv_begin_inputs(spirv_writer *writer) {
    spirv_inputs *inputs = writer->inputs = ARENA_NEW(writer->scratch, spirv_inputs, 1);
    inputs->push_constants = spirv_new_id(&writer->module);
    inputs->room = MIN(writer->target->spirv.push_constant_bytes / WORD, SPIRV_MAX_PUSHED_WORDS) - RESERVED_WORDS;
    inputs->built_ins = inputs->tables = inputs->whole = (map){.arena = writer->scratch};
}

void spirv_forget_inputs(spirv_writer *writer) {
    writer->inputs->in_prologue = (map){.arena = writer->scratch};
}

// Declares the push constants, whose number is known only now.
void spirv_end_inputs(spirv_writer *writer) {
    spirv_module *module = &writer->module;
    if (!writer->info->pushed_count) return;
    spirv_id word = spirv_scalar(module, PLAIT_U32), count = spirv_u32(module, writer->info->pushed_count);
    spirv_id array = spirv_new_id(module), variable = writer->inputs->push_constants;
    spirv_put(module, SPIRV_GLOBALS, OpTypeArray, WORDS(array, word, count));
    spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(array, DecorationArrayStride, WORD));
    spirv_id pointer = spirv_pointer(module, StorageClassPushConstant, spirv_block(module, array));
    spirv_put(module, SPIRV_GLOBALS, OpVariable, WORDS(pointer, variable, StorageClassPushConstant));
    LIST_PUSH(module->arena, &module->interface, variable);
}

typedef spirv_id input_writer(spirv_writer *writer, uint32_t which);

// Has `write` define the value in the prologue, unless it has already.
static spirv_id once(spirv_writer *writer, input_writer *write, uint32_t which) {
    const uintptr_t key[] = {(uintptr_t)write, which};
    void **id = map_slot(&writer->inputs->in_prologue, key, sizeof key);
    if (!*id) {
        spirv_words *code = writer->module.code;
        writer->module.code = &writer->module.prologue;
        *id = (void *)(uintptr_t)write(writer, which);
        writer->module.code = code;
    }
    return (spirv_id)(uintptr_t)*id;
}

// Push constants

static void push(spirv_writer *writer, uint32_t source) {
    spirv_code_info *info = writer->info;
    info->pushed[info->pushed_count++] = (uint16_t)source;
    info->reads_argument_memory |= source == SPIRV_PUSH_ARGUMENTS;
    writer->inputs->position[source] = (uint8_t)info->pushed_count;
    writer->inputs->room -= source < SPIRV_PUSH_ARGUMENTS;
}

spirv_id spirv_pushed_word(spirv_writer *writer, spirv_id index) {
    spirv_module *module = &writer->module;
    spirv_id word = spirv_scalar(module, PLAIT_U32), type = spirv_pointer(module, StorageClassPushConstant, word);
    spirv_id pointer =
        spirv_value(module, OpAccessChain, type, WORDS(writer->inputs->push_constants, spirv_u32(module, 0), index));
    return spirv_value(module, OpLoad, word, WORDS(pointer));
}

static spirv_id write_pushed(spirv_writer *writer, uint32_t source) {
    if (!writer->inputs->position[source]) push(writer, source);
    return spirv_pushed_word(writer, spirv_u32(&writer->module, writer->inputs->position[source] - 1u));
}

static spirv_id word_of(spirv_writer *writer, uint32_t source) {
    if (source >= SPIRV_PUSH_ARGUMENTS || writer->inputs->position[source] || writer->inputs->room)
        return once(writer, write_pushed, source);
    spirv_place place = spirv_read_only_place(spirv_pushed_address(writer, SPIRV_PUSH_ARGUMENTS), WORD);
    place.constant = (int64_t)source * WORD;
    spirv_id word;
    spirv_load(writer, &place, WORD, 1, &word);
    return word;
}

static spirv_id write_address(spirv_writer *writer, uint32_t source) {
    spirv_module *module = &writer->module;
    spirv_id low = word_of(writer, source), high = word_of(writer, source + 1);
    spirv_id pair = spirv_vector(module, spirv_scalar(module, PLAIT_U32), 2);
    return spirv_unary(module, OpBitcast, PLAIT_U64, spirv_value(module, OpCompositeConstruct, pair, WORDS(low, high)));
}

spirv_id spirv_argument(spirv_writer *writer, uint32_t offset) {
    return word_of(writer, offset / WORD);
}

spirv_id spirv_pushed_address(spirv_writer *writer, uint32_t which) {
    return once(writer, write_address, which);
}

static uint32_t offset_of_slot(const spirv_writer *writer, const ir_variable *binding) {
    return (uint32_t)(sizeof(ir_arguments) + writer->signature->locations[binding->index] * sizeof(ir_argument));
}

spirv_id spirv_length(spirv_writer *writer, const ir_variable *binding) {
    return spirv_argument(writer, offset_of_slot(writer, binding) + offsetof(ir_argument, length));
}

spirv_id spirv_binding_address(spirv_writer *writer, const ir_variable *binding) {
    return once(writer, write_address, offset_of_slot(writer, binding) / WORD);
}

spirv_id spirv_never(spirv_writer *writer) {
    spirv_id groups = spirv_argument(writer, offsetof(ir_arguments, groups));
    return spirv_binary(&writer->module, OpIEqual, PLAIT_BOOL, groups, spirv_u32(&writer->module, 0));
}

static spirv_id write_hidden_zero(spirv_writer *writer, __attribute__((unused)) uint32_t which) {
    return spirv_bits_of(writer, PLAIT_BOOL, spirv_never(writer));
}

spirv_id spirv_hidden_zero(spirv_writer *writer) {
    return once(writer, write_hidden_zero, 0);
}

// Vulkan allows only a dynamically uniform index into push constants: one that a whole workgroup shares.
int spirv_push_whole(spirv_writer *writer, const ir_inst *load) {
    spirv_inputs *inputs = writer->inputs;
    if (!inputs->uniformity.varies) inputs->uniformity = ir_find_uniformity(writer->scratch, writer->kernel);
    for (uint32_t i = 0; i < load->immediate; i++)
        if (!ir_is_uniform(&inputs->uniformity, ir_access_path(load)[i])) return -1;
    void **first = map_slot(&inputs->whole, &load->variable->index, sizeof load->variable->index);
    uint32_t count = (uint32_t)ir_round_up(load->variable->type->size, WORD) / WORD;
    if (!*first && count <= inputs->room) {
        *first = (void *)(uintptr_t)(writer->info->pushed_count + 1);
        uint32_t source = ir_slot_of(writer->signature, load->variable)->value_offset / WORD;
        for (uint32_t i = 0; i < count; i++) push(writer, source + i);
    }
    return (int)(uintptr_t)*first - 1;
}

// Tables

static spirv_id write_table_address(spirv_writer *writer, uint32_t offset) {
    return spirv_binary(&writer->module, OpIAdd, PLAIT_U64, spirv_pushed_address(writer, SPIRV_PUSH_TABLES),
                        spirv_constant(&writer->module, PLAIT_U64, offset));
}

spirv_id spirv_table(spirv_writer *writer, const void *key, const void *bytes, size_t size) {
    static const char padding[ASSUMED_ALIGNMENT];
    void **end = map_slot(&writer->inputs->tables, &key, sizeof key);
    size_t padded = ir_round_up(size, sizeof padding);
    if (!*end) {
        text_append(&writer->tables, bytes, size);
        text_append(&writer->tables, padding, padded - size);
        *end = (void *)writer->tables.size;
    }
    return once(writer, write_table_address, (uint32_t)((size_t)*end - padded));
}

// Ids

static spirv_id write_built_in(spirv_writer *writer, uint32_t built_in) {
    spirv_module *module = &writer->module;
    bool has_axes = built_in == BuiltInWorkgroupId || built_in == BuiltInLocalInvocationId;
    if (!has_axes && built_in != BuiltInLocalInvocationIndex) spirv_require(module, CapabilityGroupNonUniform, NULL);
    spirv_id type = spirv_vector(module, spirv_scalar(module, PLAIT_U32), has_axes ? 3 : 1);
    void **variable = map_slot(&writer->inputs->built_ins, &built_in, sizeof built_in);
    if (!*variable) {
        spirv_id id = spirv_variable(module, StorageClassInput, type);
        spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(id, DecorationBuiltIn, built_in));
        *variable = (void *)(uintptr_t)id;
    }
    return spirv_value(module, OpLoad, type, WORDS((spirv_id)(uintptr_t)*variable));
}

static spirv_id on_axis(spirv_writer *writer, uint32_t built_in, uint32_t axis) {
    spirv_id type = spirv_scalar(&writer->module, PLAIT_U32);
    return spirv_value(&writer->module, OpCompositeExtract, type, WORDS(once(writer, write_built_in, built_in), axis));
}

// Vulkan leaves open which invocations form a subgroup. Where all subgroups are full, their ids can number the
// invocations, and a subgroup is then neighbours by local index, as on the other devices.
static spirv_id local_index(spirv_writer *writer) {
    if (!writer->info->needs_full_subgroups) return once(writer, write_built_in, BuiltInLocalInvocationIndex);
    spirv_id first = spirv_with_u32(&writer->module, OpIMul, once(writer, write_built_in, BuiltInSubgroupId),
                                    writer->target->spirv.subgroup_size);
    return spirv_add(&writer->module, first, once(writer, write_built_in, BuiltInSubgroupLocalInvocationId));
}

static spirv_id local_id(spirv_writer *writer, uint32_t axis) {
    const uint32_t *size = writer->kernel->workgroup_size;
    if (size[axis] == 1) return spirv_u32(&writer->module, 0);
    if (!writer->is_flat) return on_axis(writer, BuiltInLocalInvocationId, axis);
    uint32_t step = (axis > 0 ? size[0] : 1) * (axis > 1 ? size[1] : 1);
    spirv_id rest = spirv_with_u32(&writer->module, OpUDiv, spirv_invocation_id(writer, IR_LOCAL_INDEX, 0), step);
    if (step * size[axis] == spirv_invocations(writer->kernel)) return rest;
    return spirv_with_u32(&writer->module, OpUMod, rest, size[axis]);
}

static spirv_id write_id(spirv_writer *writer, uint32_t which) {
    spirv_module *module = &writer->module;
    uint32_t axis = which % 3, lanes = writer->target->spirv.subgroup_size;
    switch (which / 3) {
    case IR_LOCAL_INDEX: return local_index(writer);
    case IR_LOCAL_ID: return local_id(writer, axis);
    case IR_WORKGROUP_COUNT: return spirv_argument(writer, offsetof(ir_arguments, groups) + axis * sizeof(uint32_t));
    case IR_WORKGROUP_ID:
        return spirv_add(module, on_axis(writer, BuiltInWorkgroupId, axis),
                         spirv_argument(writer, offsetof(ir_arguments, first) + axis * sizeof(uint32_t)));
    case IR_SUBGROUP_SIZE: return lanes ? spirv_u32(module, lanes) : once(writer, write_built_in, BuiltInSubgroupSize);
    case IR_SUBGROUP_LANE: return once(writer, write_built_in, BuiltInSubgroupLocalInvocationId);
    case IR_SUBGROUP_ID: return once(writer, write_built_in, BuiltInSubgroupId);
    case IR_SUBGROUP_COUNT: return once(writer, write_built_in, BuiltInNumSubgroups);
    default: break;
    }
    spirv_id first = spirv_with_u32(module, OpIMul, spirv_invocation_id(writer, IR_WORKGROUP_ID, axis),
                                    writer->kernel->workgroup_size[axis]);
    return spirv_add(module, first, spirv_invocation_id(writer, IR_LOCAL_ID, axis));
}

spirv_id spirv_invocation_id(spirv_writer *writer, ir_op op, uint32_t axis) {
    return once(writer, write_id, op * 3 + axis);
}

static spirv_id write_zero_of_lane(spirv_writer *writer, __attribute__((unused)) uint32_t which) {
    spirv_id lane = spirv_invocation_id(writer, IR_SUBGROUP_LANE, 0);
    return spirv_binary(&writer->module, OpBitwiseAnd, PLAIT_U32, lane, spirv_hidden_zero(writer));
}

spirv_id spirv_zero_of_lane(spirv_writer *writer) {
    return once(writer, write_zero_of_lane, 0);
}
