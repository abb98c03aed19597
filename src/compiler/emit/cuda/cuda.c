// Writes the CUDA function around a kernel's statements: its parameters, its ids and its variables.
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "compiler/emit/cuda/writer.h"
#include "compiler/passes/pipeline.h"

static const unsigned char prelude[] = {
#include "embedded/cuda.h.inc"
};

static const unsigned char subgroups_prelude[] = {
#include "embedded/cuda_subgroups.h.inc"
};

static const unsigned char function_prelude[] = {
#include "embedded/cuda_function.h.inc"
};

static const unsigned char matrices_prelude[] = {
#include "embedded/cuda_matrices.h.inc"
};

static const unsigned char fast_math_prelude[] = {
#include "embedded/cuda_fast_math.h.inc"
};

// A barrier that only some threads reach needs warp votes too, which keep the warp together on its way there.
static bool uses_warp_calls(const c_writer *writer) {
    return writer->signature->has_subgroups || writer->kernel->may_miss_barriers;
}

static bool has_op(struct arena *scratch, const ir_kernel *kernel, bool (*matches)(const ir_inst *inst)) {
    ir_inst_list all = ir_list_instructions(scratch, kernel);
    for (size_t i = 0; i < all.count; i++)
        if (matches(all.items[i])) return true;
    return false;
}

static bool is_matrix(const ir_inst *inst) {
    return ir_op_is_matrix(inst->op);
}

static bool is_loop(const ir_inst *inst) {
    return inst->op == IR_LOOP;
}

static void end_prelude(c_writer *writer) {
    if (uses_warp_calls(writer)) c_line(writer, "%s", subgroups_prelude);
    if (has_op(writer->scratch, writer->kernel, is_matrix)) c_line(writer, "%s", matrices_prelude);
    if (has_op(writer->scratch, writer->kernel, ir_is_approximate)) c_line(writer, "%s", fast_math_prelude);
    c_define_tables(writer, "static __device__ const");
    // Were these bytes, a vector among the parameters would be loaded a byte at a time.
    c_line(writer, "template <int size> struct __align__(16) value { u32 words[size / 4]; };\n");
}

// From here on the text counts as the user's file, for profilers. Its name stands in a string, which NVRTC copies into
// one in PTX, so what could end either is replaced.
static void begin_source(c_writer *writer) {
    const char *file = writer->kernel->file;
    char *name = arena_copy(writer->scratch, file, strnlen(file, PATH_MAX));
    for (char *at = name; *at;) {
        uint32_t code = 0, size = utf8_decode(at, &code);
        if (!size || code < ' ' || code == 0x7F || strchr("\"\\?", *at)) *at = '_';
        at += size ? size : 1;
    }
    c_line(writer, "#line %" PRIu32 " \"%s\"", writer->kernel->line, name);
    writer->source_line = writer->kernel->line;
}

static void write_head(c_writer *writer, uint64_t threads) {
    const ir_signature *signature = writer->signature;
    writer->source_line = writer->kernel->line;
    c_line(writer, "extern \"C\" __global__ void __launch_bounds__(%" PRIu64 ") " EMIT_ENTRY_NAME "(", threads);
    text_format(&writer->out,
                "    u32 groups_x, u32 groups_y, u32 groups_z, u32 first_x, u32 first_y, u32 first_z, u64");
    for (const ir_slot *slot = signature->slots; slot < signature->slots + signature->slot_count; slot++) {
        // Other threads' writes arrive at barriers and atomics, across which `restrict` would let accesses move.
        bool exclusive = !ir_slot_may_alias(signature, slot) &&
                         !(slot->variable->written && (signature->has_barriers || signature->has_atomics));
        text_format(&writer->out, ",\n    char *%sm%" PRIu32 ", u32 m%" PRIu32 "_length, u32",
                    exclusive ? "__restrict__ " : "", slot->variable->index, slot->variable->index);
    }
    uint64_t offset = sizeof(ir_arguments) + signature->slot_count * sizeof(ir_argument);
    while (offset < signature->arguments_size) {
        const ir_slot *slot = signature->slots;
        while (slot->value_offset != offset) slot++;
        uint64_t size = ir_round_up(slot->variable->type->size, 16);
        text_format(&writer->out, ",\n    %s value<%" PRIu64 "> m%" PRIu32 "_value",
                    writer->kernel->functions.count ? "IN_PLACE" : "const", size, slot->variable->index);
        offset += size;
    }
    c_line(writer, ") {");
}

static void write_ids(c_writer *writer, uint64_t threads) {
    const uint32_t *size = writer->kernel->workgroup_size;
    for (int axis = 0; axis < 3; axis++) {
        char name = "xyz"[axis];
        const char *local = size[axis] == 1 ? "0" : text_of(writer->scratch, "threadIdx.%c", name);
        c_line(writer, "const u32 local_%c = %s, group_%c = first_%c + blockIdx.%c;", name, local, name, name, name);
        c_line(writer, "const u32 global_%c = group_%c * %" PRIu32 " + local_%c;", name, name, size[axis], name);
        if (size[axis] > 1) c_line(writer, "__builtin_assume(local_%c < %" PRIu32 ");", name, size[axis]);
    }
    c_line(writer, "const u32 local_index = (local_z * %" PRIu32 " + local_y) * %" PRIu32 " + local_x;", size[1],
           size[0]);
    if (!uses_warp_calls(writer)) return;
    c_line(writer, "const u32 subgroup_lane = local_index %% 32;");
    if (threads % 32 == 0) return c_line(writer, "const u32 warp = ~0u;");
    c_line(writer, "const u32 warp = local_index < %" PRIu64 " ? ~0u : %#xu;", threads / 32 * 32,
           (1u << threads % 32) - 1);
}

// Makes the writer's kernel one that a pass made of it, whose variables may differ. Its bindings are the same.
static void use_version(c_writer *writer, const ir_kernel *version) {
    const ir_signature *own = ir_signature_create(writer->scratch, version);
    ir_signature *signature = arena_copy(writer->scratch, writer->signature, sizeof *signature);
    signature->private_bytes = own->private_bytes;
    signature->workgroup_bytes = own->workgroup_bytes;
    signature->locations = own->locations;
    writer->kernel = version;
    writer->signature = signature;
    cuda_prepare_statements(writer);
}

static const ir_kernel *converged_version(const c_writer *writer) {
    return uses_warp_calls(writer) ? ir_make_subgroups_converge(writer->scratch, writer->kernel) : writer->kernel;
}

static void write_kernel(c_writer *writer, const ir_kernel *version, cuda_code_info *info) {
    uint64_t threads = (uint64_t)version->workgroup_size[0] * version->workgroup_size[1] * version->workgroup_size[2];
    use_version(writer, version);
    ir_inst_list body = cuda_write_functions(writer);
    write_head(writer, threads);
    write_ids(writer, threads);
    info->dynamic_shared_bytes = cuda_declare_shared_memory(writer, threads, body);
    c_line(writer, "WAIT_FOR_DEPENDENCIES();");
    cuda_declare_memory(writer, body);
    cuda_write_statements(writer, NULL);
    c_line(writer, "}");
}

// Before sm_70 a barrier counts warps, so a warp's threads must reach it together or it may hang: a kernel that may
// miss a barrier is predicated. Later GPUs count threads one by one, so there only subgroup calls need predication.
static void write_for_each_generation(c_writer *writer, cuda_code_info *info) {
    const ir_kernel *plain = writer->kernel, *converged = converged_version(writer);
    if (converged == plain || writer->signature->has_subgroups) return write_kernel(writer, converged, info);
    c_line(writer, "#if __CUDA_ARCH__ < 700");
    write_kernel(writer, converged, info);
    c_line(writer, "#else");
    write_kernel(writer, plain, info);
    c_line(writer, "#endif");
}

emitted emit_cuda_with(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                       cuda_options options) {
    struct arena *scratch = arena_child(arena);
    cuda_code_info *info = ARENA_NEW(arena, cuda_code_info, 1);
    *info = (cuda_code_info){.origin = CUDA_EMITTED, .allows_dependent_launch = true};
    bool needs_zeros;
    kernel =
        ir_prepare_for_gpu(scratch, kernel, (ir_gpu){.room_for_stages = options.max_workgroup_bytes}, &needs_zeros);
    kernel = ir_coarsen_if_it_pays(scratch, kernel, &info->groups_per_block);
    if (info->groups_per_block == 1) kernel = ir_remove_checks(scratch, kernel);
    info->has_loops = kernel->functions.count || has_op(scratch, kernel, is_loop);
    cuda_writer writer = {c_writer_begin(arena, scratch, prelude, kernel, signature),
                          .assumptions =
                              options.serves_every_launch ? NULL : ARENA_NEW(arena, uint8_t, signature->slot_count)};
    writer.needs_zeros = needs_zeros;
    writer.max_workgroup_bytes = options.max_workgroup_bytes;
    end_prelude(&writer.base);
    if (kernel->line) begin_source(&writer.base);
    write_for_each_generation(&writer.base, info);
    arena_release(scratch);
    return (emitted){writer.base.out.bytes, writer.base.out.size, info, writer.assumptions,
                     .has_line_directives = true};
}

emitted emit_cuda(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature) {
    enum { OF_HOPPER = 226 << 10 };
    return emit_cuda_with(arena, kernel, signature, (cuda_options){.max_workgroup_bytes = OF_HOPPER});
}

// A kernel as a __device__ function, for prologue and epilogue fusion

static void write_prefetch(c_writer *writer, uint32_t binding_count) {
    c_line(writer, "__device__ __forceinline__ void prefetch(const arguments &given, u32 element, u32 least_length) {");
    for (const ir_slot *slot = writer->signature->slots; slot->variable->binding < binding_count; slot++) {
        const plait_type *type = slot->variable->type;
        if (!slot->reads_end || type->kind != PLAIT_TYPE_ARRAY || type->count) continue;
        c_line(writer, "given.bindings[%" PRIu32 "].prefetch(element, least_length, %" PRIu64 ");",
               slot->variable->binding, type->stride);
    }
    c_line(writer, "}");
}

static void write_function_head(c_writer *writer) {
    const ir_variable *value = NULL;
    for (size_t i = 0; i < writer->kernel->variables.count; i++) {
        if (writer->kernel->variables.items[i]->by_value) value = writer->kernel->variables.items[i];
    }
    INVARIANT(value);
    end_prelude(writer);
    c_line(writer, "%s", function_prelude);
    c_line(writer, "struct arguments { binding bindings[%" PRIu32 "]; value<%" PRIu64 "> values; };", value->binding,
           ir_round_up(value->type->size, 16));
    write_prefetch(writer, value->binding);
    c_line(writer, "__device__ __forceinline__ void run(const arguments &given, char *exchange) {");
    for (uint32_t i = 0; i < writer->signature->slot_count; i++) {
        ir_slot *slot = &writer->signature->slots[i];
        uint32_t index = slot->variable->index, binding = slot->variable->binding;
        if (binding == value->binding) c_line(writer, "const auto &m%" PRIu32 "_value = given.values;", index);
        if (binding > value->binding) c_line(writer, "char *const m%" PRIu32 " = exchange;", index);
        if (binding >= value->binding) continue;
        slot->value_offset = 0;
        c_line(writer, "char *const m%" PRIu32 " = given.bindings[%" PRIu32 "].address;", index, binding);
        c_line(writer, "const u32 m%" PRIu32 "_length = given.bindings[%" PRIu32 "].length;", index, binding);
    }
}

const char *emit_cuda_function(struct arena *arena, const ir_kernel *kernel, const char *name) {
    struct arena *scratch = arena_child(arena);
    const ir_signature *signature = ir_signature_create(scratch, kernel);
    uint32_t threads = kernel->workgroup_size[0];
    cuda_writer own = {
        c_writer_begin(scratch, scratch, prelude, ir_prepare_for_few_threads(scratch, kernel), signature),
        .subset = threads};
    c_writer *writer = &own.base;
    write_function_head(writer);
    c_line(writer, "if (threadIdx.x >= %" PRIu32 ") return;", threads);
    c_line(writer, "const u32 first_x = 0, first_y = 0, first_z = 0;");
    write_ids(writer, threads);
    if (signature->workgroup_bytes)
        c_line(writer, "__shared__ value<%" PRIu64 "> workgroup;", ir_round_up(signature->workgroup_bytes, 16));
    use_version(writer, converged_version(writer));
    cuda_declare_memory(writer, ir_list_instructions(scratch, writer->kernel));
    cuda_write_statements(writer, NULL);
    c_line(writer, "}");
    const char *source = text_of(arena, "namespace %s {\n%s}\n", name, writer->out.bytes);
    arena_release(scratch);
    return source;
}
