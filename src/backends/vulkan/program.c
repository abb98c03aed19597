// Makes a pipeline of a SPIR-V module. Each has a VkPipelineCache to itself, whose data is one entry of the disk cache.
//
// On the queues without graphics, NVIDIA's driver 580 may hang, or run a destroyed pipeline's code, if a new pipeline
// is submitted while another thread creates one. So there a pipeline is created under the lock of submissions. To keep
// that short, a second VkDevice compiles it first, with no lock, and the first only loads that one's cache data. The
// queues with graphics have no such fault, but run kernels one at a time, and those with much workgroup memory more
// slowly.
#include "backends/vulkan/program.h"

#include <string.h>

#include "base/memory.h"
#include "os/stack.h"

static void exclude_submissions(vulkan_device *device) {
    if (device->uses_compiler_device) pthread_mutex_lock(&device->submit_lock);
}

static void allow_submissions(vulkan_device *device) {
    if (device->uses_compiler_device) pthread_mutex_unlock(&device->submit_lock);
}

static vk_Result create_pipeline(vulkan_device *device, vulkan_program *program, vk_ShaderModule module) {
    vk_PipelineShaderStageRequiredSubgroupSizeCreateInfo size = {
        vk_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = device->adapter->spirv.subgroup_size};
    bool is_pinned = program->info.needs_subgroup_size && device->adapter->pins_subgroup_size;
    uint32_t flags =
        program->info.needs_full_subgroups ? vk_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0;
    vk_ComputePipelineCreateInfo info = {vk_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = {vk_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                   is_pinned ? &size : NULL, flags, vk_SHADER_STAGE_COMPUTE_BIT, module,
                                                   .pName = EMIT_ENTRY_NAME},
                                         .layout = device->layout};
    return device->vk.CreateComputePipelines(device->handle, program->cache, 1, &info, NULL, &program->pipeline);
}

typedef struct compilation {
    vulkan_device *device;
    vulkan_program *program;
    const executable *code;
    vk_Result result;
} compilation;

static void *call_driver(void *context) {
    compilation *job = context;
    vulkan_device *device = job->device;
    vulkan_program *program = job->program;
    exclude_submissions(device);
    vk_PipelineCacheCreateInfo cache_info = {vk_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = job->code->size, .pInitialData = job->code->bytes};
    if (device->vk.CreatePipelineCache(device->handle, &cache_info, NULL, &program->cache)) program->cache = NULL;
    vk_ShaderModuleCreateInfo module_info = {vk_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = program->info.module_size,
                                             .pCode = (const uint32_t *)job->code->text.source};
    vk_ShaderModule module;
    job->result = device->vk.CreateShaderModule(device->handle, &module_info, NULL, &module);
    if (!job->result) {
        job->result = create_pipeline(device, program, module);
        device->vk.DestroyShaderModule(device->handle, module, NULL);
    }
    allow_submissions(device);
    return NULL;
}

static plait_status compile(vulkan_device *device, vulkan_program *program, const executable *code) {
    compilation job = {device, program, .code = code};
    uint64_t stack_bytes = stack_for_compiler(program->info.module_size);
    if (!call_with_stack(stack_bytes, call_driver, &job)) return error_host_memory(stack_bytes);
    vk_Result result = job.result;
    if (result) program->pipeline = NULL;
    plait_status status = vulkan_check(device, result, "compile a kernel");
    if (status != PLAIT_ERROR_DEVICE) return status;
    return error_set(PLAIT_ERROR_COMPILER,
                     "the Vulkan driver (%s) cannot compile the kernel: it gave the result %d. Fix: give the kernel "
                     "smaller private arrays, or use a newer driver or another device; and report it to plait.",
                     device->adapter->info.version, result);
}

// The host writes them itself, since a transfer could wait behind any kernel that is running.
static plait_status write_tables(vulkan_device *device, vulkan_program *program, const emitted *code) {
    size_t size = code->source_size - program->info.module_size;
    if (!size) return PLAIT_OK;
    plait_status status = vulkan_allocate(device, USE_ARGUMENTS, size, &program->tables);
    if (status == PLAIT_OK) memcpy(program->tables.host, code->source + program->info.module_size, size);
    return status;
}

static void drop_cache(vulkan_device *device, vulkan_program *program) {
    exclude_submissions(device);
    device->vk.DestroyPipelineCache(device->handle, program->cache, NULL);
    allow_submissions(device);
    program->cache = NULL;
}

static void destroy_pipeline(vulkan_device *device, vulkan_program *program) {
    exclude_submissions(device);
    device->vk.DestroyPipeline(device->handle, program->pipeline, NULL);
    allow_submissions(device);
    drop_cache(device, program);
}

// Compiles on the second device, and loads the result into the first.
static plait_status compile_then_load(vulkan_device *device, vulkan_program *program, const executable *code) {
    pthread_mutex_lock(&device->compiler_lock);
    plait_status status = device->compiler ? PLAIT_OK : vulkan_device_create(device->adapter, false, &device->compiler);
    pthread_mutex_unlock(&device->compiler_lock);
    if (status != PLAIT_OK) return status;
    vulkan_program first = {.info = program->info};
    status = compile(device->compiler, &first, code);
    size_t size = 0;
    void *bytes = status == PLAIT_OK ? vulkan_program_take_binary(device->compiler, &first, &size) : NULL;
    destroy_pipeline(device->compiler, &first);
    executable compiled = *code;
    compiled.bytes = bytes;
    compiled.size = bytes ? size : 0;
    if (status == PLAIT_OK) status = compile(device, program, &compiled);
    host_free(bytes);
    return status;
}

plait_status vulkan_program_load(backend_device *opened, const executable *code, backend_program **out_program) {
    vulkan_program *program = host_allocate(sizeof *program);
    if (!program) return error_host_memory(sizeof *program);
    *program = (vulkan_program){.signature = code->signature, .info = *(const spirv_code_info *)code->code_info};
    vulkan_device *device = opened;
    plait_status status = device->uses_compiler_device && !code->bytes ? compile_then_load(device, program, code)
                                                                       : compile(device, program, code);
    if (code->bytes) drop_cache(opened, program);
    if (status == PLAIT_OK) status = write_tables(opened, program, &code->text);
    if (status == PLAIT_OK) *out_program = program;
    if (status != PLAIT_OK) vulkan_program_unload(opened, program);
    return status;
}

void *vulkan_program_take_binary(backend_device *opened, backend_program *loaded, size_t *out_size) {
    vulkan_device *device = opened;
    vulkan_program *program = loaded;
    void *bytes = NULL;
    if (program->cache && !device->vk.GetPipelineCacheData(device->handle, program->cache, out_size, NULL) && *out_size)
        bytes = host_allocate(*out_size);
    if (bytes && device->vk.GetPipelineCacheData(device->handle, program->cache, out_size, bytes))
        host_free(bytes), bytes = NULL;
    drop_cache(device, program);
    return bytes;
}

void vulkan_program_unload(backend_device *opened, backend_program *loaded) {
    vulkan_device *device = opened;
    vulkan_program *program = loaded;
    destroy_pipeline(device, program);
    vulkan_release(device, &program->tables);
    host_free(program);
}
