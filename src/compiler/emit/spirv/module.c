// Encodes SPIR-V's instructions, and lays out a module.
#include "compiler/emit/spirv/module.h"

#include <limits.h>
#include <string.h>

#include "compiler/emit/emitted.h"

enum { MAGIC = 0x07230203, VERSION_1_5 = 0x00010500 };

// What the specification asks of every driver.
enum { MAX_IDS = 4194303, MAX_INSTRUCTION_WORDS = 0xFFFF };

static _Noreturn void refuse_size(const char *what, int limit) {
    abandon(error_set(PLAIT_ERROR_LIMIT,
                      "the kernel is past SPIR-V's limit of %d %s. Fix: split it into smaller kernels, or use device "
                      "'cpu' or 'cuda'.",
                      limit, what));
}

static void append(spirv_module *module, spirv_words *to, const uint32_t *words, size_t count) {
    for (size_t i = 0; i < count; i++) LIST_PUSH(module->arena, to, words[i]);
}

static void append_string(spirv_module *module, spirv_words *to, const char *string) {
    size_t size = strlen(string);
    for (size_t at = 0; at <= size; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        for (size_t i = 0; i < sizeof word && at + i < size; i++) word |= (uint32_t)(uint8_t)string[at + i] << 8 * i;
        LIST_PUSH(module->arena, to, word);
    }
}

// `type` and `result` may each be 0, for an instruction that has none.
static void encode(spirv_module *module, spirv_words *to, uint32_t op, spirv_id type, spirv_id result,
                   const uint32_t *operands, size_t count) {
    size_t size = 1 + (type != 0) + (result != 0) + count;
    if (size > MAX_INSTRUCTION_WORDS) refuse_size("operands in an instruction", MAX_INSTRUCTION_WORDS);
    LIST_PUSH(module->arena, to, (uint32_t)size << 16 | op);
    if (type) LIST_PUSH(module->arena, to, type);
    if (result) LIST_PUSH(module->arena, to, result);
    append(module, to, operands, count);
}

static void put_with_string(spirv_module *module, spirv_section section, uint32_t op, spirv_id result,
                            const char *string) {
    spirv_words operands = {0};
    append_string(module, &operands, string);
    encode(module, &module->sections[section], op, 0, result, operands.items, operands.count);
}

spirv_id spirv_new_id(spirv_module *module) {
    if (module->bound == MAX_IDS) refuse_size("values", MAX_IDS);
    return module->bound++;
}

void spirv_put(spirv_module *module, spirv_section section, uint32_t op, const uint32_t *operands, size_t count) {
    encode(module, &module->sections[section], op, 0, 0, operands, count);
}

static bool is_new(spirv_module *module, const void *key, size_t size) {
    void **seen = map_slot(&module->declared, key, size);
    bool was_seen = *seen;
    *seen = module;
    return !was_seen;
}

static void use_extension(spirv_module *module, const char *name) {
    if (name && is_new(module, name, strlen(name))) put_with_string(module, SPIRV_EXTENSIONS, OpExtension, 0, name);
}

void spirv_require(spirv_module *module, uint32_t capability, const char *extension) {
    const uint32_t key[] = {OpCapability, capability};
    if (is_new(module, key, sizeof key)) spirv_put(module, SPIRV_CAPABILITIES, OpCapability, WORDS(capability));
    use_extension(module, extension);
}

void spirv_set_mode(spirv_module *module, uint32_t mode, uint32_t operand, const char *extension) {
    const uint32_t key[] = {OpExecutionMode, module->entry, mode, operand};
    if (is_new(module, key, sizeof key)) spirv_put(module, SPIRV_MODES, OpExecutionMode, key + 1, operand ? 3 : 2);
    use_extension(module, extension);
}

// A string must be UTF-8, which a file's name need not be.
static void name_source(spirv_module *module, const char *file) {
    char *name = arena_copy(module->arena, file, strnlen(file, PATH_MAX));
    for (char *at = name; *at;) {
        uint32_t code = 0, size = utf8_decode(at, &code);
        if (!size) *at = '_';
        at += size ? size : 1;
    }
    put_with_string(module, SPIRV_DEBUG, OpString, module->file = spirv_new_id(module), name);
    spirv_put(module, SPIRV_DEBUG, OpSource, WORDS(SourceLanguageUnknown, 0, module->file));
}

void spirv_begin_module(spirv_module *module, struct arena *arena, const char *file) {
    *module = (spirv_module){.arena = arena, .declared = {.arena = arena}, .bound = 1};
    module->entry = spirv_new_id(module);
    spirv_require(module, CapabilityShader, NULL);
    spirv_require(module, CapabilityVulkanMemoryModel, NULL);
    spirv_require(module, CapabilityPhysicalStorageBufferAddresses, NULL);
    put_with_string(module, SPIRV_HEAD, OpExtInstImport, module->glsl = spirv_new_id(module), "GLSL.std.450");
    spirv_put(module, SPIRV_HEAD, OpMemoryModel, WORDS(AddressingModelPhysicalStorageBuffer64, MemoryModelVulkan));
    if (file) name_source(module, file);
}

void spirv_end_module(spirv_module *module, text *out) {
    spirv_words entry = {0};
    append(module, &entry, WORDS(ExecutionModelGLCompute, module->entry));
    append_string(module, &entry, EMIT_ENTRY_NAME);
    append(module, &entry, module->interface.items, module->interface.count);
    spirv_put(module, SPIRV_HEAD, OpEntryPoint, entry.items, entry.count);
    const uint32_t header[] = {MAGIC, VERSION_1_5, 0, module->bound, 0};
    text_append(out, header, sizeof header);
    for (const spirv_words *each = module->sections; each < module->sections + SPIRV_SECTION_COUNT; each++)
        if (each->count) text_append(out, each->items, each->count * sizeof(uint32_t));
}

// Types and constants

spirv_id spirv_declare(spirv_module *module, uint32_t op, spirv_id type, const uint32_t *operands, size_t count) {
    uint32_t key[8] = {op, type};
    INVARIANT(count + 2 <= COUNT_OF(key));
    if (count) memcpy(key + 2, operands, count * sizeof *key);
    void **id = map_slot(&module->declared, key, (count + 2) * sizeof *key);
    if (!*id) {
        *id = (void *)(uintptr_t)spirv_new_id(module);
        encode(module, &module->sections[SPIRV_GLOBALS], op, type, (spirv_id)(uintptr_t)*id, operands, count);
    }
    return (spirv_id)(uintptr_t)*id;
}

spirv_id spirv_unsigned(spirv_module *module, uint32_t bytes) {
    static const uint32_t needs[] = {[1] = CapabilityInt8, [2] = CapabilityInt16, [8] = CapabilityInt64};
    if (needs[bytes]) spirv_require(module, needs[bytes], NULL);
    return spirv_declare(module, OpTypeInt, 0, WORDS(8 * bytes, 0));
}

spirv_id spirv_half(spirv_module *module) {
    spirv_require(module, CapabilityFloat16, NULL);
    return spirv_declare(module, OpTypeFloat, 0, WORDS(16));
}

spirv_id spirv_scalar(spirv_module *module, plait_scalar scalar) {
    spirv_id *type = &module->scalars[scalar];
    if (*type) return *type;
    if (scalar == PLAIT_BOOL) return *type = spirv_declare(module, OpTypeBool, 0, NULL, 0);
    if (!ir_scalar_is(scalar, IR_CLASS_FLOAT)) return *type = spirv_unsigned(module, ir_scalars[scalar].size);
    if (scalar == PLAIT_F64) spirv_require(module, CapabilityFloat64, NULL);
    return *type = spirv_declare(module, OpTypeFloat, 0, WORDS(ir_scalar_width(scalar)));
}

spirv_id spirv_vector(spirv_module *module, spirv_id scalar, uint32_t count) {
    return count == 1 ? scalar : spirv_declare(module, OpTypeVector, 0, WORDS(scalar, count));
}

spirv_id spirv_array(spirv_module *module, spirv_id element, uint32_t count) {
    return spirv_declare(module, OpTypeArray, 0, WORDS(element, spirv_u32(module, count)));
}

spirv_id spirv_pointer(spirv_module *module, uint32_t storage_class, spirv_id type) {
    return spirv_declare(module, OpTypePointer, 0, WORDS(storage_class, type));
}

spirv_id spirv_constant(spirv_module *module, plait_scalar scalar, uint64_t bits) {
    spirv_id type = spirv_scalar(module, scalar);
    if (scalar == PLAIT_BOOL) return spirv_declare(module, bits ? OpConstantTrue : OpConstantFalse, type, NULL, 0);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    return spirv_declare(module, OpConstant, type, words, ir_scalars[scalar].size / sizeof *words);
}

spirv_id spirv_u32(spirv_module *module, uint32_t number) {
    return spirv_constant(module, PLAIT_U32, number);
}

spirv_id spirv_zero(spirv_module *module, spirv_id type) {
    return spirv_declare(module, OpConstantNull, type, NULL, 0);
}

spirv_id spirv_variable(spirv_module *module, uint32_t storage_class, spirv_id type) {
    bool is_local = storage_class == StorageClassFunction;
    spirv_id pointer = spirv_pointer(module, storage_class, type), variable = spirv_new_id(module);
    encode(module, is_local ? &module->locals : &module->sections[SPIRV_GLOBALS], OpVariable, pointer, variable,
           WORDS(storage_class));
    if (!is_local) LIST_PUSH(module->arena, &module->interface, variable);
    return variable;
}

// Code

void spirv_begin_function(spirv_module *module, spirv_id function) {
    spirv_words *functions = &module->sections[SPIRV_FUNCTIONS];
    spirv_id nothing = spirv_declare(module, OpTypeVoid, 0, NULL, 0);
    spirv_id type = spirv_declare(module, OpTypeFunction, 0, WORDS(nothing));
    encode(module, functions, OpFunction, nothing, module->function = function, WORDS(0, type));
    encode(module, functions, OpLabel, 0, module->block = spirv_new_id(module), NULL, 0);
    module->locals.count = module->prologue.count = module->body.count = 0;
    module->code = &module->body;
    module->stated_line = 0;
}

void spirv_end_function(spirv_module *module) {
    const spirv_words *parts[] = {&module->locals, &module->prologue, &module->body};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        append(module, &module->sections[SPIRV_FUNCTIONS], parts[i]->items, parts[i]->count);
    spirv_put(module, SPIRV_FUNCTIONS, OpFunctionEnd, NULL, 0);
}

void spirv_begin_block(spirv_module *module, spirv_id label) {
    encode(module, &module->body, OpLabel, 0, module->block = label, NULL, 0);
    module->stated_line = 0;
}

// A line holds to the end of its block. Nothing may stand between a merge instruction and its branch, but the two
// always have one line.
static void state_line(spirv_module *module) {
    if (!module->file || module->line == module->stated_line || module->code != &module->body) return;
    encode(module, module->code, OpLine, 0, 0, WORDS(module->file, module->stated_line = module->line, 0));
}

void spirv_do(spirv_module *module, uint32_t op, const uint32_t *operands, size_t count) {
    state_line(module);
    encode(module, module->code, op, 0, 0, operands, count);
}

spirv_id spirv_value(spirv_module *module, uint32_t op, spirv_id type, const uint32_t *operands, size_t count) {
    if (op != OpPhi) state_line(module);
    spirv_id result = spirv_new_id(module);
    encode(module, module->code, op, type, result, operands, count);
    return result;
}

spirv_id spirv_glsl(spirv_module *module, uint32_t function, spirv_id type, const uint32_t *operands, size_t count) {
    uint32_t words[5] = {module->glsl, function};
    INVARIANT(count + 2 <= COUNT_OF(words));
    memcpy(words + 2, operands, count * sizeof *words);
    return spirv_value(module, OpExtInst, type, words, count + 2);
}

spirv_id spirv_exact(spirv_module *module, spirv_id value) {
    spirv_put(module, SPIRV_DECORATIONS, OpDecorate, WORDS(value, DecorationNoContraction));
    return value;
}

spirv_id spirv_unary(spirv_module *module, uint32_t op, plait_scalar result, spirv_id x) {
    return spirv_value(module, op, spirv_scalar(module, result), WORDS(x));
}

spirv_id spirv_binary(spirv_module *module, uint32_t op, plait_scalar result, spirv_id x, spirv_id y) {
    return spirv_value(module, op, spirv_scalar(module, result), WORDS(x, y));
}

spirv_id spirv_with_u32(spirv_module *module, uint32_t op, spirv_id x, uint32_t y) {
    uint32_t identity = op == OpIMul || op == OpUDiv ? 1 : op == OpBitwiseAnd ? UINT32_MAX : 0;
    return y == identity ? x : spirv_binary(module, op, PLAIT_U32, x, spirv_u32(module, y));
}

spirv_id spirv_add(spirv_module *module, spirv_id x, spirv_id y) {
    return x && y ? spirv_binary(module, OpIAdd, PLAIT_U32, x, y) : x | y;
}

spirv_id spirv_select(spirv_module *module, plait_scalar result, spirv_id condition, spirv_id x, spirv_id y) {
    return spirv_value(module, OpSelect, spirv_scalar(module, result), WORDS(condition, x, y));
}

spirv_if spirv_begin_if(spirv_module *module, spirv_id condition) {
    if (!condition) return (spirv_if){0};
    spirv_id first = spirv_new_id(module);
    spirv_if branch = {spirv_new_id(module), .ends[1] = module->block};
    spirv_do(module, OpSelectionMerge, WORDS(branch.merge, 0));
    spirv_do(module, OpBranchConditional, WORDS(condition, first, branch.merge));
    branch.second = module->body.count - 1;
    spirv_begin_block(module, first);
    return branch;
}

static void end_arm(spirv_module *module, spirv_if *branch, spirv_id next) {
    branch->ends[branch->ends[0] != 0] = module->block;
    spirv_do(module, OpBranch, WORDS(branch->merge));
    spirv_begin_block(module, next);
}

void spirv_begin_else(spirv_module *module, spirv_if *branch) {
    end_arm(module, branch, module->body.items[branch->second] = spirv_new_id(module));
}

void spirv_end_if(spirv_module *module, spirv_if *branch) {
    if (branch->merge) end_arm(module, branch, branch->merge);
}

spirv_id spirv_join(spirv_module *module, const spirv_if *branch, spirv_id type, spirv_id first, spirv_id second) {
    if (!branch->merge) return first;
    return spirv_value(module, OpPhi, type, WORDS(first, branch->ends[0], second, branch->ends[1]));
}

spirv_loop spirv_begin_loop(spirv_module *module, spirv_id type, spirv_id start) {
    spirv_loop loop = {.variable = spirv_variable(module, StorageClassFunction, type)};
    loop.header = spirv_new_id(module);
    loop.latch = spirv_new_id(module);
    loop.merge = spirv_new_id(module);
    spirv_id body = spirv_new_id(module);
    spirv_do(module, OpStore, WORDS(loop.variable, start));
    spirv_do(module, OpBranch, WORDS(loop.header));
    spirv_begin_block(module, loop.header);
    spirv_do(module, OpLoopMerge, WORDS(loop.merge, loop.latch, LoopControlDontUnrollMask));
    spirv_do(module, OpBranch, WORDS(body));
    spirv_begin_block(module, body);
    loop.carried = spirv_value(module, OpLoad, type, WORDS(loop.variable));
    return loop;
}

void spirv_end_loop(spirv_module *module, const spirv_loop *loop, spirv_id next, spirv_id repeats) {
    spirv_do(module, OpStore, WORDS(loop->variable, next));
    spirv_do(module, OpBranchConditional, WORDS(repeats, loop->latch, loop->merge));
    spirv_begin_block(module, loop->latch);
    spirv_do(module, OpBranch, WORDS(loop->header));
    spirv_begin_block(module, loop->merge);
}

void spirv_repeat(spirv_module *module, uint32_t count, bool unrolls, spirv_step *write, void *context) {
    if (unrolls) {
        for (uint32_t i = 0; i < count; i++) write(context, spirv_u32(module, i));
        return;
    }
    spirv_loop loop = spirv_begin_loop(module, spirv_scalar(module, PLAIT_U32), spirv_u32(module, 0));
    write(context, loop.carried);
    spirv_id next = spirv_with_u32(module, OpIAdd, loop.carried, 1);
    spirv_end_loop(module, &loop, next, spirv_binary(module, OpULessThan, PLAIT_BOOL, next, spirv_u32(module, count)));
}
