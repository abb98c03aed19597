// The public call that shows a kernel as its IR, or as the code that an emitter writes.
#include "base/arguments.h"
#include "base/memory.h"
#include "compiler/emit/cpu/cpu.h"
#include "compiler/emit/cuda/cuda.h"
#include "compiler/emit/native.h"
#include "compiler/emit/spirv/spirv.h"
#include "compiler/emit/wgsl/wgsl.h"
#include "compiler/ir/print.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "compiler/toolchain/cpu_level.h"

typedef struct translation {
    plait_kernel_desc desc;
    plait_language language;
    struct arena arena;
    char *result;
    size_t size;
} translation;

static emitted emit_ir(struct arena *arena, const ir_kernel *kernel,
                       __attribute__((unused)) const ir_signature *signature) {
    text out = {.arena = arena};
    ir_print(&out, kernel);
    return (emitted){.source = out.bytes, .source_size = out.size};
}

static emitted emit_c_for_host(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature) {
    cpu_level level;
    require(cpu_level_choose(&level));
    return emit_c(arena, kernel, signature, level.vector_bits);
}

static emitted emit_common_spirv(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature) {
    compiler_target *target = ARENA_NEW(arena, compiler_target, 1);
    spirv_describe_common_device(target);
    emitted code = emit_spirv(arena, kernel, signature, target, false);
    code.source_size = ((const spirv_code_info *)code.info)->module_size;
    return code;
}

static emitted (*const emitters[])(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature) = {
    [PLAIT_LANGUAGE_IR] = emit_ir,     [PLAIT_LANGUAGE_CUDA] = emit_cuda,          [PLAIT_LANGUAGE_C] = emit_c_for_host,
    [PLAIT_LANGUAGE_WGSL] = emit_wgsl, [PLAIT_LANGUAGE_SPIRV] = emit_common_spirv,
};

static void translate(void *context) {
    translation *job = context;
    if (is_native(&job->desc))
        abandon(error_set(PLAIT_ERROR_UNSUPPORTED, "%s: CUDA C cannot be translated. Fix: give WGSL or a builder.",
                          job->desc.name));
    compiler_target *target = ARENA_NEW(&job->arena, compiler_target, 1);
    if (job->language == PLAIT_LANGUAGE_WGSL) target->emulated_matrix_lanes = WGSL_LEAST_SUBGROUP_SIZE;
    if (job->language == PLAIT_LANGUAGE_SPIRV) spirv_describe_common_device(target);
    const ir_kernel *kernel = ir_simplify(&job->arena, source_lower_for(&job->arena, &job->desc, target));
    emitted code = emitters[job->language](&job->arena, kernel, ir_signature_create(&job->arena, kernel));
    require(text_hand_over(code.source, code.source_size, &job->result));
    job->size = code.source_size;
}

plait_status plait_source_emit_bytes(const plait_kernel_desc *desc, plait_language language, char **out_bytes,
                                     size_t *out_size) {
    REQUIRE(out_bytes);
    *out_bytes = NULL;
    REQUIRE(desc);
    REQUIRE(out_size);
    if ((size_t)language >= COUNT_OF(emitters))
        return error_set(PLAIT_ERROR_ARGUMENT, "there is no language %d. Fix: give a PLAIT_LANGUAGE_ value.",
                         (int)language);
    translation job = {.language = language};
    plait_status status = source_prepare(desc, &job.desc);
    if (status == PLAIT_OK) status = attempt(translate, &job);
    *out_bytes = job.result;
    *out_size = job.size;
    arena_release(&job.arena);
    return status;
}

plait_status plait_source_emit(const plait_kernel_desc *desc, plait_language language, char **out_text) {
    REQUIRE(out_text);
    *out_text = NULL;
    REQUIRE(desc);
    if (language == PLAIT_LANGUAGE_SPIRV)
        return error_set(PLAIT_ERROR_ARGUMENT, "SPIR-V is binary, and no text. Fix: call plait_source_emit_bytes().");
    size_t size;
    return plait_source_emit_bytes(desc, language, out_text, &size);
}

void plait_text_free(char *emitted_text) {
    host_free(emitted_text);
}
