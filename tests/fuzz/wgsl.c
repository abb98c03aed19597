// Fuzzes the way from WGSL to each device's text. Any bytes give a result or an error with a fix; the passes never make
// bad IR; and the WGSL that we print is itself valid.
#include <string.h>

#include "compiler/emit/cpu/cpu.h"
#include "compiler/emit/cuda/cuda.h"
#include "compiler/emit/spirv/spirv.h"
#include "compiler/emit/wgsl/wgsl.h"
#include "compiler/ir/print.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "fuzz/target.h"

enum { MAX_ENTRIES = 2, MAX_OVERRIDES = 16 };

typedef struct translation {
    plait_kernel_desc desc;
    struct arena arena;
    const ir_kernel *kernel;
    const ir_signature *signature;
} translation;

static bool succeeded(plait_status status) {
    if (status == PLAIT_OK) return true;
    const char *message = plait_last_error();
    PROMISE(status != PLAIT_ERROR_HOST_MEMORY, message);
    PROMISE(strstr(message, "Fix: "), message);
    bool quotes_source = strstr(message, ": error: ");
    PROMISE(quotes_source || !strstr(message, "this is a bug in plait"), message);
    return false;
}

static void check_diagnostic(const plait_diagnostic *diagnostic, __attribute__((unused)) void *user) {
    PROMISE(strlen(diagnostic->message) > 0 && strlen(diagnostic->fix) > 0, diagnostic->text);
    PROMISE(diagnostic->line > 0 && diagnostic->column > 0, diagnostic->text);
}

static void simplify(void *context) {
    translation *job = context;
    job->kernel = ir_simplify(&job->arena, source_lower(&job->arena, &job->desc));
    job->signature = ir_signature_create(&job->arena, job->kernel);
    ir_print(&(text){.arena = &job->arena}, job->kernel);
}

static void write_cuda(void *context) {
    translation *job = context;
    emit_cuda(&job->arena, job->kernel, job->signature);
}

static void write_c(void *context) {
    translation *job = context;
    emit_c(&job->arena, job->kernel, job->signature, 256);
}

// The source's size picks the options, so that an input always takes one way.
static void write_wgsl(void *context) {
    translation *job = context;
    size_t choice = job->desc.wgsl_size % 4;
    wgsl_options options = {.push_constant_bytes = choice > 0 ? 128 : 0,
                            .is_trusted = choice == 1 || choice == 2,
                            .has_int64 = choice > 0,
                            .has_float_atomics = choice > 0,
                            .is_lavapipe = choice > 1,
                            .is_old_lavapipe = choice > 2};
    wgsl_interface interface = {0};
    emitted code = emit_wgsl_variant(&job->arena, &job->arena, job->kernel, job->signature, &options, &interface);
    const plait_source_info *info = NULL;
    plait_status status = plait_source_check(&(plait_kernel_desc){.wgsl = code.source, .name = "printed"}, &info);
    PROMISE(status == PLAIT_OK || status == PLAIT_ERROR_LIMIT, plait_last_error());
    plait_source_info_free(info);
}

static void write_spirv(void *context) {
    translation *job = context;
    compiler_target *target = ARENA_NEW(&job->arena, compiler_target, 1);
    spirv_describe_common_device(target);
    target->spirv.is_lavapipe = job->desc.wgsl_size % 4 == 1;
    if (job->desc.wgsl_size % 4 == 2) target->spirv.features = 0;
    emit_spirv(&job->arena, job->kernel, job->signature, target, job->desc.wgsl_size % 4 == 3);
}

static void make_indirect(void *context) {
    translation *job = context;
    if (!job->kernel->may_miss_barriers) ir_make_indirect(&job->arena, job->kernel);
}

static void translate(const plait_kernel_desc *desc) {
    static void (*const stages[])(void *) = {write_cuda, write_c, write_wgsl, write_spirv, make_indirect};
    translation job = {0};
    if (succeeded(source_prepare(desc, &job.desc)) && succeeded(attempt(simplify, &job)))
        for (size_t i = 0; i < COUNT_OF(stages); i++) succeeded(attempt(stages[i], &job));
    arena_release(&job.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    plait_override overrides[MAX_OVERRIDES];
    plait_kernel_desc desc = {.wgsl = size ? (const char *)data : "",
                              .wgsl_size = size,
                              .on_diagnostic = check_diagnostic,
                              .strict = size % 8 == 0};
    const plait_source_info *info = NULL;
    if (!succeeded(plait_source_check(&desc, &info))) return 0;
    for (size_t i = 0; i < info->override_count && desc.override_count < MAX_OVERRIDES; i++) {
        if (!info->overrides[i]->required) continue;
        overrides[desc.override_count++] = (plait_override){.name = info->overrides[i]->name, .value = 1};
    }
    desc.overrides = overrides;
    for (size_t i = 0; i < info->entry_count && i < MAX_ENTRIES; i++) {
        desc.entry = info->entries[i]->name;
        translate(&desc);
    }
    plait_source_info_free(info);
    return 0;
}
