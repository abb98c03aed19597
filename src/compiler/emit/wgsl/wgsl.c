// The WGSL module around a kernel's body: its ids, its arguments, its entry point and the helpers that it calls.
#include <inttypes.h>
#include <string.h>

#include "compiler/emit/irregular_counters.h"
#include "compiler/emit/lavapipe.h"
#include "compiler/emit/sign_extensions.h"
#include "compiler/emit/wgsl/writer.h"
#include "compiler/passes/pipeline.h"

static const unsigned char helpers[] = {
#include "embedded/helpers.wgsl.inc"
};

#define BUILTINS "@builtin(local_invocation_index) local_index: u32, @builtin(workgroup_id) group_id: vec3u"

void wgsl_default_placements(const ir_signature *signature, uint8_t *out_placements) {
    for (uint32_t i = 0; i < signature->slot_count; i++)
        out_placements[i] = signature->slots[i].value_offset ? WGSL_BY_VALUE : WGSL_APART;
}

// A driver drops the clamp of an index into workgroup memory only where it knows the ids' ranges.
static const char *below(wgsl_writer *writer, const char *id, uint32_t size) {
    return text_of(writer->scratch, size & (size - 1) ? "min(%s, %" PRIu32 "u)" : "%s & %" PRIu32 "u", id, size - 1);
}

static void write_ids(wgsl_writer *writer) {
    const uint32_t *size = writer->kernel->workgroup_size;
    bool needs_group[3] = {0};
    ir_inst_list all = ir_list_instructions(writer->scratch, writer->kernel);
    for (size_t i = 0; i < all.count; i++) {
        const ir_inst *inst = all.items[i];
        if (inst->op == IR_GLOBAL_ID || inst->op == IR_WORKGROUP_ID) needs_group[inst->immediate] = true;
    }
    wgsl_let(writer, "index", "u32", below(writer, "local_index", size[0] * size[1] * size[2]));
    if (writer->signature->has_subgroups) wgsl_let(writer, "subgroup", "vec4u", "lanes");
    for (uint32_t axis = 0; axis < 3; axis++) {
        char name = "xyz"[axis];
        wgsl_let(writer, text_of(writer->scratch, "local_%c", name), "u32",
                 below(writer, text_of(writer->scratch, "local.%c", name), size[axis]));
        if (!needs_group[axis]) continue;
        const char *first = wgsl_argument(writer, offsetof(ir_arguments, first) + axis * sizeof(uint32_t), 0);
        wgsl_let(writer, text_of(writer->scratch, "group_%c", name), "u32",
                 text_of(writer->scratch, "%s + group_id.%c", first, name));
    }
}

static void write_arguments(wgsl_writer *writer, uint32_t push_constant_bytes) {
    wgsl_interface *interface = writer->interface;
    while (interface->words.count % 4) LIST_PUSH(writer->arena, &interface->words, (wgsl_word){0});
    // WGSL's push constants cannot hold an array, and Vulkan wants every invocation to index them alike.
    interface->pushed = interface->words.count * sizeof(uint32_t) <= push_constant_bytes && !writer->indexes_arguments;
    size_t count = interface->words.count / 4;
    if (!count) return;
    if (writer->indexes_arguments) {
        text_format(&writer->module, "alias Arguments = array<vec4u, %zu>;\n", count);
    } else {
        text_format(&writer->module, "struct Arguments {");
        for (size_t i = 0; i < count; i++) text_format(&writer->module, " q%zu: vec4u,", i);
        text_format(&writer->module, " }\n");
    }
    if (!interface->pushed) text_format(&writer->module, "@group(0) @binding(%d) ", WGSL_ARGUMENTS_BINDING);
    text_format(&writer->module, "var<%s> given: Arguments;\n", interface->pushed ? "immediate" : "uniform");
}

// wgpu has subgroups' ids only in a workgroup of one dimension. They follow the order of the IR's.
static void open_entry_with_subgroups(wgsl_writer *writer) {
    const uint32_t *size = writer->kernel->workgroup_size;
    wgsl_line(writer, "@compute @workgroup_size(%" PRIu32 ")", size[0] * size[1] * size[2]);
    wgsl_line(writer, "fn " EMIT_ENTRY_NAME "(" BUILTINS ", @builtin(subgroup_size) size: u32, "
                      "@builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) id: u32, "
                      "@builtin(num_subgroups) count: u32) {");
    wgsl_line(writer, "let row = local_index / %" PRIu32 "u;", size[0]);
    wgsl_line(writer, "let local = vec3u(local_index %% %" PRIu32 "u, row %% %" PRIu32 "u, row / %" PRIu32 "u);",
              size[0], size[1], size[1]);
    // Mesa 22's lavapipe leaves out a last subgroup that is not full.
    wgsl_line(writer, "let all = max(count, (%" PRIu32 "u + size - 1u) / size);", size[0] * size[1] * size[2]);
    wgsl_line(writer, "invoke(local, local_index, group_id, vec4u(size, lane, id, all));");
}

static void write_entry(wgsl_writer *writer) {
    const uint32_t *size = writer->kernel->workgroup_size;
    if (writer->signature->has_subgroups) {
        open_entry_with_subgroups(writer);
    } else {
        wgsl_line(writer, "@compute @workgroup_size(%" PRIu32 ", %" PRIu32 ", %" PRIu32 ")", size[0], size[1], size[2]);
        wgsl_line(writer, "fn " EMIT_ENTRY_NAME "(@builtin(local_invocation_id) local: vec3u, " BUILTINS ") {");
        wgsl_line(writer, "invoke(local, local_index, group_id);");
    }
    if (writer->interface->checks_loops) {
        text_format(&writer->module, "@group(0) @binding(%d) var<storage, read_write> fault: atomic<u32>;\n",
                    WGSL_FAULT_BINDING);
        wgsl_line(writer, "check_that_loops_still_run();");
    }
    wgsl_line(writer, "}");
}

// Only those that are called, since a device may lack the types of the others.
static void append_helpers(wgsl_writer *writer) {
    for (const char *start = (const char *)helpers; (start = strstr(start + 1, "\nfn "));) {
        const char *name = start + strlen("\nfn "), *end = strstr(start, "\n}\n") + strlen("\n}\n");
        const char *call = arena_copy(writer->scratch, name, strcspn(name, "(") + 1);
        if (strstr(writer->module.bytes, call)) text_append(&writer->module, start, (size_t)(end - start));
    }
}

static const ir_kernel *run_passes(struct arena *arena, const ir_kernel *kernel, const wgsl_options *options,
                                   bool *out_needs_zeros, uint32_t *out_groups_per_block) {
    kernel = ir_coarsen_if_it_pays(arena, ir_prepare_for_wgpu(arena, kernel, out_needs_zeros), out_groups_per_block);
    if (*out_groups_per_block == 1) {
        // Versions without checks count in 64 bits, and nest a little deeper.
        if (options->has_int64 && !(options->is_lavapipe && lavapipe_needs_wrappers(arena, kernel)))
            kernel = ir_remove_checks(arena, kernel);
        kernel = ir_shorten_loops(arena, kernel, !options->is_trusted);
    }
    return ir_expand_math(arena, kernel, (ir_math_needs){.rounds_f64_wrongly = options->is_lavapipe});
}

emitted emit_wgsl_variant(struct arena *arena, struct arena *text_memory, const ir_kernel *kernel,
                          const ir_signature *signature, const wgsl_options *options, wgsl_interface *out_interface) {
    struct arena *scratch = arena_child(text_memory);
    *out_interface = (wgsl_interface){.is_trusted = options->is_trusted};
    bool needs_zeros;
    kernel = run_passes(scratch, kernel, options, &needs_zeros, &out_interface->groups_per_block);
    uint8_t defaults[IR_MAX_BINDINGS];
    wgsl_default_placements(signature, defaults);
    wgsl_writer writer = {.kernel = kernel,
                          .signature = signature,
                          .placements = options->placements ? options->placements : defaults,
                          .interface = out_interface,
                          .arena = arena,
                          .scratch = scratch,
                          .out = {.arena = scratch},
                          .module = {.arena = text_memory},
                          .word_after = ARENA_NEW(scratch, uint16_t, signature->arguments_size / sizeof(uint32_t)),
                          .hidden = wgsl_find_hidden_values(scratch, kernel),
                          .matrix_functions = {.arena = scratch},
                          .options = options,
                          .needs_zeros = needs_zeros,
                          .has_wrappers = options->is_lavapipe && lavapipe_needs_wrappers(scratch, kernel)};
    mark_irregular_counters(scratch, kernel, true, writer.hidden);
    mark_scaled_sign_extensions(scratch, kernel, writer.hidden);
    writer.is_deep = kernel->functions.count || wgsl_nests_deeply(kernel, writer.has_wrappers);
    wgsl_choose_arrays(&writer);
    if (signature->has_subgroups && options->enables_subgroups) text_format(&writer.module, WGSL_ENABLE_SUBGROUPS);
    wgsl_line(&writer, "fn invoke(local: vec3u, local_index: u32, group_id: vec3u%s) {",
              signature->has_subgroups ? ", lanes: vec4u" : "");
    write_ids(&writer);
    wgsl_write_arrays(&writer);
    wgsl_write_body(&writer);
    wgsl_line(&writer, "}\n");
    out_interface->checks_loops = options->is_old_lavapipe && writer.has_loops;
    write_arguments(&writer, options->push_constant_bytes);
    write_entry(&writer);
    text_format(&writer.module, "\n%s", writer.out.bytes);
    append_helpers(&writer);
    arena_release(scratch);
    return (emitted){.source = writer.module.bytes, .source_size = writer.module.size};
}

emitted emit_wgsl(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature) {
    wgsl_interface interface;
    return emit_wgsl_variant(arena, arena, kernel, signature, &(wgsl_options){0}, &interface);
}
