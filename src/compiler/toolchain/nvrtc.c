// Compiling CUDA C with NVRTC, to a cubin or to PTX.
#include "compiler/toolchain/nvrtc.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "compiler/toolchain/nvrtc_calls.h"
#include "compiler/toolchain/nvrtc_search.h"
#include "os/environment.h"
#include "os/library.h"
#include "os/stack.h"

static const char line_info[] = "--generate-line-info"; // for profilers; it changes no instruction

static const struct {
    const char *text;
    int since;         // the first NVRTC that has it
    cuda_origin up_to; // the last origin that it is for
} options[] = {
    {"--fmad=false", 0, CUDA_FUSED},    {"--disable-warnings", 0, CUDA_NATIVE},
    {"--minimal", 12040, CUDA_EMITTED}, // fewer declarations to parse
    {"--no-cache", 12090, CUDA_NATIVE}, // ours is enough
    {line_info, 12010, CUDA_EMITTED},   // with it, 12.0 recurses without end on some inlined calls
};

// An NVRTC, for one compile. Loading it again costs next to nothing, so there is no state to share between threads.
typedef struct loaded_nvrtc {
    const char *path;
    nvrtc_calls calls;
    int version;
    int generation;   // the GPU's
    int compiles_for; // the newest generation that this NVRTC knows, up to the GPU's
} loaded_nvrtc;

plait_status nvrtc_find_target(int cuda_version, int generation, compiler_target *out_target) {
    *out_target = (compiler_target){.format = FORMAT_CUBIN, .generation = (uint32_t)generation};
    snprintf(out_target->architecture, sizeof out_target->architecture, "sm_%d", generation);
    char *end = out_target->identity;
    end += sprintf(end, "cubin for sm_%d\n", generation);
    for (size_t i = 0; i < COUNT_OF(options); i++) end += sprintf(end, " %s", options[i].text);
    return target_allow_cache_only(out_target, nvrtc_search(cuda_version, generation, &out_target->compiler.file));
}

static plait_status choose_generation(loaded_nvrtc *compiler) {
    int count = 0;
    compiler->calls.architecture_count(&count);
    int *known = host_allocate((count + 1) * sizeof *known);
    if (!known) return error_host_memory((count + 1) * sizeof *known);
    compiler->calls.architectures(known);
    for (int i = 0; i < count; i++)
        if (known[i] <= compiler->generation) compiler->compiles_for = MAX(compiler->compiles_for, known[i]);
    host_free(known);
    if (compiler->compiles_for) return PLAIT_OK;
    return error_set(PLAIT_ERROR_COMPILER,
                     "NVRTC ('%s') is too new for an sm_%d GPU. Fix: `pip install nvidia-cuda-nvrtc-cu12` in the "
                     "active virtual environment, and unset PLAIT_NVRTC.",
                     compiler->path, compiler->generation);
}

static plait_status load_library(loaded_nvrtc *compiler) {
#define SYMBOL(ours, theirs, ending, ...) {#theirs ending, offsetof(nvrtc_calls, ours)},
    static const library_symbol symbols[] = {NVRTC_CALLS(SYMBOL)};
    const char *path = compiler->path;
    if (!library_load(path, symbols, COUNT_OF(symbols), &compiler->calls))
        return error_set(PLAIT_ERROR_COMPILER,
                         "cannot load NVRTC: %s. Fix: install it again, or set PLAIT_NVRTC to another.",
                         plait_last_error());
    plait_status status = choose_generation(compiler);
    if (status != PLAIT_OK) return status;
    int major = 0, minor = 0;
    compiler->calls.get_version(&major, &minor);
    // NVRTC asks the loader for its built-ins by their bare name, which finds them once they are loaded. If this
    // fails, they may still be on the loader's path, or else the compile's log names them.
    char builtins[PATH_MAX + 64];
    snprintf(builtins, sizeof builtins, "%.*s/" LIBRARY_FILE_OF_VERSION("nvrtc-builtins", "%d.%d"),
             (int)(strrchr(path, '/') - path), path, major, minor);
    library_open(builtins);
    compiler->version = major * 1000 + minor * 10;
    return PLAIT_OK;
}

static plait_status report_failure(const loaded_nvrtc *compiler, nv_program program, bool is_native,
                                   nvrtc_result result) {
    if (result == NV_NVRTC_ERROR_OUT_OF_MEMORY)
        return error_set(PLAIT_ERROR_HOST_MEMORY,
                         "NVRTC ran out of host memory. Fix: free some memory, or make the kernel smaller.");
    size_t size = 0;
    char *log = program && compiler->calls.log_size(program, &size) == 0 ? host_allocate(size + 1) : NULL;
    if (log) compiler->calls.log(program, log);
    error_set(PLAIT_ERROR_COMPILER,
              "NVRTC ('%s') failed for sm_%d with error %u:\n%s\nFix: if that names an option or a missing library, "
              "set PLAIT_NVRTC to a newer, whole NVRTC; if it refuses the code itself, %s.",
              compiler->path, compiler->generation, result, log ? log : "",
              is_native ? "fix what it names" : "report that to plait with the kernel");
    host_free(log);
    return PLAIT_ERROR_COMPILER;
}

// NVRTC puts the working folder before the files' names in its PTX, where a quote would end the string.
static bool can_name_files(void) {
    char folder[PATH_MAX];
    const char *with_links = environment_get("PWD");
    return getcwd(folder, sizeof folder) && !strchr(folder, '"') && !(with_links && strchr(with_links, '"'));
}

typedef struct compile_call {
    const loaded_nvrtc *compiler;
    nv_program program;
    const char *const *options;
    int option_count;
    nvrtc_result result;
} compile_call;

static void *call_compiler(void *context) {
    compile_call *call = context;
    call->result = call->compiler->calls.compile(call->program, call->option_count, call->options);
    return NULL;
}

static plait_status build(const loaded_nvrtc *compiler, nv_program program, cuda_origin origin, uint64_t stack_bytes,
                          void **out_image, size_t *out_size) {
    // The suffix "a" adds an architecture's own instructions, such as Hopper's wgmma, which no later one runs.
    bool knows_gpu = compiler->compiles_for == compiler->generation;
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d%s", knows_gpu ? "sm" : "compute", compiler->compiles_for,
             knows_gpu && origin != CUDA_EMITTED && compiler->compiles_for >= 90 ? "a" : "");
    const char *given[1 + COUNT_OF(options)] = {target};
    int count = 1;
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (compiler->version >= options[i].since && origin <= options[i].up_to &&
            (options[i].text != line_info || can_name_files()))
            given[count++] = options[i].text;
    compile_call call = {compiler, program, given, count, .result = 0};
    if (!call_with_stack(stack_bytes, call_compiler, &call)) return error_host_memory(stack_bytes);
    nvrtc_result result = call.result;
    if (!result) result = (knows_gpu ? compiler->calls.cubin_size : compiler->calls.ptx_size)(program, out_size);
    if (result) return report_failure(compiler, program, origin == CUDA_NATIVE, result);

    char *image = host_allocate(*out_size);
    if (!image) return error_host_memory(*out_size);
    result = (knows_gpu ? compiler->calls.cubin : compiler->calls.ptx)(program, image);
    if (result) {
        host_free(image);
        return report_failure(compiler, program, origin == CUDA_NATIVE, result);
    }
    *out_image = image;
    return PLAIT_OK;
}

plait_status nvrtc_compile(const compiler_target *target, const emitted *code, void **out_binary, size_t *out_size) {
    loaded_nvrtc compiler = {.path = target->compiler.file.path, .generation = (int)target->generation};
    plait_status status = load_library(&compiler);
    if (status != PLAIT_OK) return status;
    cuda_origin origin = ((const cuda_code_info *)code->info)->origin;
    nv_program program = NULL;
    nvrtc_result result = compiler.calls.create(&program, code->source, "kernel.cu", 0, NULL, NULL);
    if (result) return report_failure(&compiler, NULL, origin == CUDA_NATIVE, result);
    status = build(&compiler, program, origin, stack_for_compiler(strlen(code->source)), out_binary, out_size);
    compiler.calls.destroy(&program);
    return status;
}
