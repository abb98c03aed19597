// The compiler's driver: it takes a source through each stage that the target's format needs.
#include "compiler/compile.h"

#include <string.h>

#include "compiler/check_target.h"
#include "compiler/emit/cpu/cpu.h"
#include "compiler/emit/spirv/spirv.h"
#include "compiler/passes/copy.h"
#include "compiler/passes/inline.h"
#include "compiler/passes/pipeline.h"
#include "compiler/source.h"
#include "compiler/toolchain/cc.h"
#include "compiler/toolchain/nvrtc.h"

typedef struct compilation {
    const compiler_input *input;
    const compiler_target *target;
    struct arena *arena; // of the result
    struct arena scratch;
    const plait_kernel_desc *source; // the input's, or that of a native fusion; NULL for IR
    executable *result;
} compilation;

static emitted emit_for_host(compilation *job) {
    return emit_c(&job->scratch, job->result->kernel, job->result->signature, job->target->vector_bits);
}

static emitted emit_for_cuda(compilation *job) {
    const executable *made = job->result;
    cuda_options options = {job->target->limits.max_workgroup_bytes, .serves_every_launch = !job->source};
    if (!made->native) return emit_cuda_with(&job->scratch, made->kernel, made->signature, options);
    return native_emit(&job->scratch, job->source, made->signature, job->input->make_native_fusion);
}

static emitted emit_for_vulkan(compilation *job) {
    return emit_spirv(&job->scratch, job->result->kernel, job->result->signature, job->target, !job->source);
}

static const struct format {
    bool runs_passes;
    // The rest is for the formats that have a binary.
    emitted (*emit)(compilation *job);
    size_t code_info_size;
    toolchain_compile *compile; // NULL where the driver compiles the text as it loads it
} formats[] = {
    [FORMAT_IR] = {.runs_passes = false},
    [FORMAT_OPTIMISED_IR] = {.runs_passes = true},
    [FORMAT_HOST_LIBRARY] = {true, emit_for_host, sizeof(cpu_code_info), cc_compile},
    [FORMAT_CUBIN] = {true, emit_for_cuda, sizeof(cuda_code_info), nvrtc_compile},
    [FORMAT_SPIRV] = {true, emit_for_vulkan, sizeof(spirv_code_info), NULL},
};

static const ir_kernel *declare_native(compilation *job) {
    if (!(job->target->features & PLAIT_FEATURE_CUDA))
        abandon(error_set(PLAIT_ERROR_UNSUPPORTED,
                          "device '%s' cannot run CUDA C. Fix: use device 'cuda', or give the kernel as WGSL.",
                          job->target->device_name));
    job->result->native = native_copy_source(job->arena, job->source);
    return source_lower(job->arena, job->source);
}

// Passes work in the scratch arena, and only their last result is copied out.
static const ir_kernel *make_kernel(compilation *job) {
    const compiler_input *input = job->input;
    struct arena *scratch = &job->scratch;
    if (input->variant_of && input->variant == VARIANT_GENERAL) return kernel_copy(job->arena, input->variant_of);
    if (input->variant_of)
        return kernel_copy(job->arena, ir_make_indirect(scratch, kernel_copy(scratch, input->variant_of)));
    if (input->make_ir) {
        ir_kernel fused = *input->make_ir(scratch, input->context);
        fused.line = 0; // it comes from no one file
        return kernel_copy(job->arena, &fused);
    }
    if (input->make_native_fusion) {
        matmul_fusion parts = input->make_native_fusion(scratch, input->context);
        job->source = native_fuse(scratch, &parts);
    }
    if (is_native(job->source)) return declare_native(job);
    if (!formats[job->target->format].runs_passes) return source_lower_for(job->arena, job->source, job->target);
    const ir_kernel *lowered = source_lower_for(scratch, job->source, job->target);
    check_target_before_passes(scratch, job->target, input->name, lowered);
    return kernel_copy(job->arena, ir_simplify(scratch, lowered));
}

// Gives why a dispatch must state its grid, or NULL. Every device must infer the same grid, so an interpreter's kernel
// goes through the passes too, for this alone.
static const char *prepare_default_grid(compilation *job) {
    executable *made = job->result;
    if (made->native) return "it is native code";
    if (!job->source) return "the library made it for a grid of its own";
    const ir_kernel *kernel = made->kernel;
    if (!formats[made->format].runs_passes) kernel = ir_simplify(&job->scratch, kernel);
    kernel = ir_inline_for_default_grid(&job->scratch, kernel);
    if (kernel != made->kernel) kernel = kernel_copy(job->arena, kernel);
    made->default_grid = ir_default_grid_create(job->arena, kernel, made->signature);
    made->info.is_elementwise = ir_default_grid_is_elementwise(made->default_grid);
    return ir_default_grid_obstacle(made->default_grid);
}

// An indirect variant shows the caller's bindings, without the one that holds its grid.
static void reflect(compilation *job) {
    const ir_kernel *kernel = job->input->variant_of ? job->input->variant_of : job->result->kernel;
    plait_kernel_info *info = &job->result->info;
    info->name = kernel->name;
    memcpy(info->workgroup_size, kernel->workgroup_size, sizeof info->workgroup_size);
    info->workgroup_bytes = job->result->signature->workgroup_bytes;
    info->bindings = source_list_bindings(job->arena, kernel, &info->binding_count);
    info->needs_grid = prepare_default_grid(job);
}

// The scratch arena holds all that the emitter's passes made, so only the text is kept.
static void keep_text(compilation *job, const struct format *format) {
    executable *made = job->result;
    made->text = format->emit(job);
    made->text_arena = arena_child(job->arena);
    made->text.source = arena_copy(made->text_arena, made->text.source, made->text.source_size);
    if (made->text.assumptions)
        made->text.assumptions = arena_copy(job->arena, made->text.assumptions, made->signature->slot_count);
    made->code_info = made->text.info = arena_copy(job->arena, made->text.info, format->code_info_size);
}

static void translate(void *context) {
    compilation *job = context;
    executable *made = job->result;
    made->kernel = make_kernel(job);
    made->signature = ir_signature_create(job->arena, made->kernel);
    check_target(job->target, job->input->name, made->kernel, made->signature);
    if (formats[made->format].emit) keep_text(job, &formats[made->format]);
    reflect(job);
}

plait_status compile_front_half(struct arena *arena, const compiler_input *input, const compiler_target *target,
                                executable *out_code) {
    *out_code = (executable){.format = target->format};
    compilation job = {input, target, arena, .source = input->source, .result = out_code};
    plait_status status = attempt(translate, &job);
    arena_release(&job.scratch);
    return status;
}

typedef struct binary_job {
    executable *result;
    const compile_options *options;
    struct arena scratch;
    binary_request request;
} binary_job;

static void write_key(void *context) {
    binary_job *job = context;
    job->request.key = binary_key(&job->scratch, job->request.target, &job->request.code);
}

static void keep_bytes(void *context) {
    executable *made = context;
    made->bytes = arena_copy(made->text_arena, made->bytes, made->size);
}

static plait_status take_binary(void *context, const void *bytes, size_t size) {
    binary_job *job = context;
    job->result->bytes = bytes;
    job->result->size = size;
    if (!job->options->load) return bytes ? attempt(keep_bytes, job->result) : PLAIT_OK;
    plait_status status = job->options->load(job->options->context, job->result);
    job->result->bytes = NULL;
    return status;
}

static void *take_from_driver(void *context, size_t *out_size) {
    const compile_options *options = ((binary_job *)context)->options;
    return options->take_binary ? options->take_binary(options->context, out_size) : NULL;
}

static plait_status obtain_binary(binary_job *job, const compiler_target *target) {
    executable *made = job->result;
    job->request = (binary_request){.target = target,
                                    .compile = formats[made->format].compile,
                                    .entry = made->kernel->name,
                                    .code = made->text,
                                    .cache = job->options->cache,
                                    .take = take_binary,
                                    .take_from_driver = take_from_driver,
                                    .context = job};
    plait_status status = attempt(write_key, job);
    if (status == PLAIT_OK) status = binary_obtain(&job->request, &made->is_from_cache);
    arena_release(&job->scratch);
    if (status != PLAIT_OK || !job->options->load) return status;
    arena_release(made->text_arena);
    made->text = (emitted){0};
    return PLAIT_OK;
}

plait_status compile_back_half(executable *code, const char *name, const compiler_target *target,
                               const compile_options *options) {
    binary_job job = {code, .options = options};
    plait_status status = formats[code->format].emit ? obtain_binary(&job, target) : take_binary(&job, NULL, 0);
    return status == PLAIT_OK ? PLAIT_OK : error_set(status, "%s: %s", name, plait_last_error());
}
