// Linked in place of emit_c(), so that each kernel that a test compiles for cpu is also emitted for GPUs that are not
// here, into the folder that PLAIT_TEST_GPU_SOURCES names. backends/compile_for_cuda.c gives the CUDA to NVRTC, and
// vulkan/check_spirv.py the SPIR-V to spirv-val and SPIRV-Cross.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "compiler/emit/cpu/cpu.h"
#include "compiler/emit/cuda/cuda.h"
#include "compiler/emit/spirv/spirv.h"
#include "support/spirv_targets.h"

enum { GPU_WORKGROUP_BYTES = 226 << 10, GPU_PRIVATE_BYTES = 128 << 10 }; // past these, cuda refuses the kernel
enum { MAX_CUDA_BYTES = 128 << 10 }; // the few larger ones would take NVRTC half as long as all the rest

typedef struct emission {
    struct arena *arena;
    const char *folder;
    const ir_kernel *kernel;
    const ir_signature *signature;
    spirv_model model;
} emission;

static void save(const emission *job, const char *bytes, size_t size, const char *ending) {
    FILE *file =
        fopen(text_of(job->arena, "%s/%016" PRIx64 ".%s", job->folder, hash_bytes(0, bytes, size), ending), "wxe");
    if (!file) return;
    fwrite(bytes, 1, size, file);
    fclose(file);
}

static void save_spirv(void *context) {
    const emission *job = context;
    emitted code =
        emit_spirv(job->arena, job->kernel, job->signature, spirv_model_target(job->arena, job->model), false);
    save(job, code.source, ((const spirv_code_info *)code.info)->module_size,
         job->model == MODEL_APPLE ? "metal.spv" : "spv");
}

static void save_all(emission *job) {
    emitted code = emit_cuda(job->arena, job->kernel, job->signature);
    if (code.source_size <= MAX_CUDA_BYTES) save(job, code.source, code.source_size, "cu");
    bool has_f64 = job->signature->scalar_types >> PLAIT_F64 & 1; // which Metal lacks
    for (job->model = MODEL_NVIDIA; job->model <= (has_f64 ? MODEL_NVIDIA : MODEL_APPLE); job->model++) {
        plait_status status = attempt(save_spirv, job);
        if (status != PLAIT_ERROR_UNSUPPORTED && status != PLAIT_ERROR_LIMIT) require(status);
    }
}

emitted __real_emit_c(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                      uint32_t vector_bits);

emitted __wrap_emit_c(struct arena *arena, const ir_kernel *kernel, const ir_signature *signature,
                      uint32_t vector_bits) {
    const char *folder = getenv("PLAIT_TEST_GPU_SOURCES");
    if (folder && signature->workgroup_bytes <= GPU_WORKGROUP_BYTES && signature->private_bytes <= GPU_PRIVATE_BYTES) {
        emission job = {arena_child(arena), folder, kernel, .signature = signature};
        save_all(&job);
        arena_release(job.arena);
    }
    return __real_emit_c(arena, kernel, signature, vector_bits);
}
