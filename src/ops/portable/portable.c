// Puts a portable kernel's source together, keys it for the cache, and launches it.
#include "ops/portable/portable.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"

static const unsigned char common_wgsl[] = {
#include "embedded/common.wgsl.inc"
};
static const unsigned char reduction_group_wgsl[] = {
#include "embedded/reduction_group.wgsl.inc"
};
static const unsigned char absent_wgsl[] = {
#include "embedded/absent.wgsl.inc"
};
static const unsigned char in_place_wgsl[] = {
#include "embedded/in_place.wgsl.inc"
};
static const unsigned char read_wgsl[] = {
#include "embedded/read.wgsl.inc"
};
static const unsigned char read_wide_wgsl[] = {
#include "embedded/read_wide.wgsl.inc"
};
static const unsigned char read_chunks_wgsl[] = {
#include "embedded/read_chunks.wgsl.inc"
};
static const unsigned char write_wgsl[] = {
#include "embedded/write.wgsl.inc"
};
static const unsigned char write_wide_wgsl[] = {
#include "embedded/write_wide.wgsl.inc"
};
const unsigned char summation_wgsl[] = {
#include "embedded/summation.wgsl.inc"
};
static const unsigned char read_quads_wgsl[] = {
#include "embedded/read_quads.wgsl.inc"
};
static const unsigned char int64_wgsl[] = {
#include "embedded/int64.wgsl.inc"
};
static const unsigned char as_words_wgsl[] = {
#include "embedded/as_words.wgsl.inc"
};
static const unsigned char read64_wgsl[] = {
#include "embedded/read64.wgsl.inc"
};
static const unsigned char write64_wgsl[] = {
#include "embedded/write64.wgsl.inc"
};
static const unsigned char read_widened_wgsl[] = {
#include "embedded/read_widened.wgsl.inc"
};
static const unsigned char write_narrowed_wgsl[] = {
#include "embedded/write_narrowed.wgsl.inc"
};
static const unsigned char in_place64_wgsl[] = {
#include "embedded/in_place64.wgsl.inc"
};
static const unsigned char functions_wgsl[] = {
#include "embedded/functions.wgsl.inc"
};
static const unsigned char functions64_wgsl[] = {
#include "embedded/functions64.wgsl.inc"
};
static const unsigned char division_wgsl[] = {
#include "embedded/division.wgsl.inc"
};
static const unsigned char random_wgsl[] = {
#include "embedded/random.wgsl.inc"
};

struct portable_library {
    const char *main_file; // for a message
    const unsigned char *files[3];
};

const portable_library portable_functions = {"functions.wgsl", {functions_wgsl, division_wgsl, random_wgsl}};
const portable_library portable_functions64 = {"functions64.wgsl", {functions64_wgsl, random_wgsl}};

enum { LONE_WORKGROUP = 64, MAX_GRID_X = 65535 };

portable_walk walk_over(plait_tensor *views, size_t count, uint32_t rank) {
    portable_walk walk = {.rank = views_merge_axes(views, count, rank)};
    for (uint32_t axis = 0; axis < walk.rank; axis++) {
        walk.axes[axis].length = (uint32_t)views->shape[axis];
        for (size_t i = 0; i < count; i++) walk.axes[axis].strides[i] = (uint32_t)views[i].strides[axis];
    }
    return walk;
}

// On the host, SIMD vectors run across invocations, so a vector within one invocation would only be taken apart again.
bool portable_is_wide(op_call *call, const plait_tensor *tensor, uint32_t axis) {
    if (call->is_on_host || !tensor->buffer.id || tensor->strides[axis] != 1 || tensor->shape[axis] % 4) return false;
    if (type_is_64_bits(tensor->type)) return false;
    for (uint32_t i = 0; i < tensor->rank; i++)
        if (i != axis && tensor->shape[i] != 1 && tensor->strides[i] % 4) return false;
    return op_is_aligned(call, tensor, 4 * tensor_element_size(tensor));
}

uint32_t portable_reduction_width(const op_call *call, uint64_t length) {
    if (length <= 32 || !(call->info->features & PLAIT_FEATURE_SUBGROUPS)) return 1;
    return length <= 1024 || !call->info->is_gpu ? 32 : 256;
}

uint64_t portable_reduction_workgroups(uint32_t width, uint64_t jobs) {
    return width == 1 ? divide_up(jobs, LONE_WORKGROUP) : jobs;
}

static bool is_given(const portable_operand *operand) {
    return operand->tensor && operand->tensor->buffer.id;
}

static uint32_t rank_of(const portable_launch *launch) {
    return launch->walk ? launch->walk->rank : 1;
}

static uint32_t inner_rank_of(const portable_launch *launch) {
    return launch->inner_walk ? launch->inner_walk->rank : 0;
}

static void append_with(text *out, const unsigned char *file, const char *word, const char *replacement) {
    const char *rest = (const char *)file;
    for (const char *found; replacement && (found = strstr(rest, word)); rest = found + strlen(word))
        text_format(out, "%.*s%s", (int)(found - rest), rest, replacement);
    text_format(out, "%s", rest);
}

static plait_scalar type_of(const portable_operand *operand) {
    return operand->tensor && operand->tensor->type ? operand->tensor->type : PLAIT_F32;
}

// The WGSL type NAME_value, which has 32 bits.
static const char *value_name(plait_scalar type) {
    return type_is_in(type, TYPES_FLOAT) ? "f32" : type_is_signed_integer(type) ? "i32" : "u32";
}

static bool has_words(const portable_operand *operand) {
    return operand->as_words || type_is_64_bits(type_of(operand));
}

static void declare_array(text *out, const portable_operand *operand, uint32_t binding) {
    const char *name = operand->name;
    plait_scalar type = type_of(operand);
    bool is_64 = type_is_64_bits(type);
    text_format(out, "alias %s_rounded = %s;\n", name, type == PLAIT_F16 ? "f16" : value_name(type));
    text_format(out, "@group(0) @binding(%u) var<storage, %s> %s_data: array<%s%s%s>;\n", binding,
                operand->written ? "read_write" : "read", name, operand->wide ? "vec4<" : "",
                is_64 ? "vec2u" : plait_scalar_name(type), operand->wide ? ">" : "");
    append_with(out, is_64 ? read64_wgsl : operand->wide ? read_wide_wgsl : read_wgsl, "NAME", name);
    if (!operand->wide) append_with(out, read_quads_wgsl, "NAME", name);
    if (operand->written)
        append_with(out, is_64 ? write64_wgsl : operand->wide ? write_wide_wgsl : write_wgsl, "NAME", name);
}

static void declare_words(text *out, const portable_operand *operand) {
    const char *name = operand->name;
    bool is_64 = type_is_64_bits(type_of(operand));
    text_format(out, "const %s_is_64 = %s;\n", name, is_64 ? "true" : "false");
    append_with(out, as_words_wgsl, "NAME", name);
    if (is_64 && is_given(operand) && !operand->is_out) return; // its array has the functions
    append_with(out, operand->is_out ? in_place64_wgsl : read_widened_wgsl, "NAME", name);
    if (operand->written) append_with(out, write_narrowed_wgsl, "NAME", name);
}

static void declare_chunks(text *out, const portable_operand *operand, uint32_t binding) {
    const char *name = operand->name;
    text_format(out, "alias %s_element = %s;\nalias %s_value = u32;\n", name, plait_scalar_name(type_of(operand)),
                name);
    text_format(out, "@group(0) @binding(%u) var<storage> %s_data: array<vec4u>;\n", binding, name);
    append_with(out, read_chunks_wgsl, "NAME", name);
}

static void declare_operand(text *out, const portable_operand *operand, uint32_t binding) {
    text_format(out, "const %s_wide = %s;\n", operand->name, operand->wide ? "true" : "false");
    if (operand->as_chunks) return declare_chunks(out, operand, binding);
    const char *name = operand->name, *value = value_name(type_of(operand));
    text_format(out, "const %s_given = %s;\n", name, is_given(operand) ? "true" : "false");
    text_format(out, "alias %s_value = %s;\n", name, value);
    if (!is_given(operand) && operand->atomic)
        text_format(out, "var<workgroup> %s_data: array<atomic<%s>, 1>;\n", name, value);
    if (!is_given(operand) || operand->is_out)
        append_with(out, operand->is_out ? in_place_wgsl : absent_wgsl, "NAME", name);
    else if (operand->atomic)
        text_format(out, "@group(0) @binding(%u) var<storage, read_write> %s_data: array<atomic<%s>>;\n", binding, name,
                    value);
    else
        declare_array(out, operand, binding);
    if (has_words(operand)) declare_words(out, operand);
}

static const char *file_defining(struct arena *arena, const portable_library *library, const char *function) {
    const char *definition = text_of(arena, "fn %s(", function);
    for (size_t i = 0; i < COUNT_OF(library->files) && library->files[i]; i++)
        if (strstr((const char *)library->files[i], definition)) return (const char *)library->files[i];
    abandon(error_set(PLAIT_ERROR_VALIDATION,
                      "the op's WGSL function `%s` is missing. Fix: define it in src/ops/portable/kernels/%s.",
                      function, library->main_file));
}

static plait_kernel_desc describe(struct arena *arena, const void *context) {
    const portable_launch *launch = context;
    text source = {.arena = arena};
    if (launch->has_matrices) text_format(&source, "enable subgroup_matrix;\n");
    text_format(&source, "%sconst RANK = %uu;\nconst INNER_RANK = %uu;\n", (const char *)common_wgsl, rank_of(launch),
                inner_rank_of(launch));
    if (launch->has_reduction_groups)
        text_format(&source, "const LONE_WORKGROUP = %du;\n%s", LONE_WORKGROUP, (const char *)reduction_group_wgsl);
    for (uint32_t i = 0; i < PORTABLE_CONSTANTS && launch->constants[i].name; i++)
        text_format(&source, "const %s = %uu;\n", launch->constants[i].name, launch->constants[i].value);
    bool needs_int64 = false;
    for (uint32_t i = 0; i < PORTABLE_OPERANDS && launch->operands[i].name; i++) {
        declare_operand(&source, &launch->operands[i], i);
        needs_int64 |= launch->operands[i].as_words;
    }
    if (needs_int64) text_format(&source, "%s", (const char *)int64_wgsl);
    if (launch->library) text_format(&source, "%s", file_defining(arena, launch->library, launch->function));
    for (size_t i = 0; i < COUNT_OF(launch->files) && launch->files[i]; i++)
        append_with(&source, launch->files[i], "FUNCTION", launch->function);
    return (plait_kernel_desc){.wgsl = source.bytes, .wgsl_size = source.size};
}

// The files decide the names of the constants and of the operands.
typedef struct portable_key {
    const void *files[PORTABLE_FILES], *function;
    uint32_t constants[PORTABLE_CONSTANTS], operands[PORTABLE_OPERANDS];
    uint32_t rank, inner_rank;
} portable_key;

// The kernel's array `walk`. `joined` is room for the axes of both walks.
static const portable_axis *axes_of(const portable_launch *launch, portable_axis *joined) {
    static const portable_walk no_walk;
    const portable_axis *outer = (launch->walk ? launch->walk : &no_walk)->axes;
    if (!inner_rank_of(launch)) return outer;
    memcpy(joined, outer, rank_of(launch) * sizeof *joined);
    memcpy(joined + rank_of(launch), launch->inner_walk->axes, launch->inner_walk->rank * sizeof *joined);
    return joined;
}

bool portable_run(op_call *call, const portable_launch *launch) {
    portable_key key = {.function = launch->function, .rank = rank_of(launch), .inner_rank = inner_rank_of(launch)};
    memcpy(key.files, launch->files, sizeof key.files);
    plait_binding bindings[PORTABLE_OPERANDS + 2];
    size_t count = 0;
    for (uint32_t i = 0; i < PORTABLE_CONSTANTS; i++) key.constants[i] = launch->constants[i].value;
    for (uint32_t i = 0; i < PORTABLE_OPERANDS; i++) {
        const portable_operand *operand = &launch->operands[i];
        if (operand->tensor)
            key.operands[i] =
                operand->tensor->type << 3 | operand->is_out << 2 | operand->wide << 1 | is_given(operand);
        if (is_given(operand) && !operand->is_out)
            bindings[count++] = op_binding(!i && launch->whole_first ? launch->whole_first : operand->tensor);
    }
    bindings[count++] = (plait_binding){.input = launch->params, .size = launch->params_size};
    portable_axis joined[2 * PLAIT_MAX_RANK];
    bindings[count++] =
        (plait_binding){.input = axes_of(launch, joined), .size = (key.rank + key.inner_rank) * sizeof *joined};
    uint64_t grid_y = launch->is_grid_flat || !launch->groups ? 1 : divide_up(launch->groups, MAX_GRID_X);
    return op_dispatch(call, &(op_source){launch->name, &key, sizeof key, describe, launch, launch->traits}, bindings,
                       count,
                       plait_groups((uint32_t)divide_up(launch->groups, grid_y),
                                    MAX((uint32_t)grid_y, launch->further_axes[0]), MAX(1, launch->further_axes[1])));
}
