// Runs a probe on a stream of its own, in mapped memory; and the probe for loops that end early.
#include "backends/vulkan/probe.h"

#include <string.h>

#include "backends/vulkan/queue.h"
#include "backends/vulkan/stream.h"
#include "compiler/source.h"

static plait_status run(vulkan_device *device, vulkan_program *program, uint64_t address, uint32_t count) {
    _Alignas(16) unsigned char bytes[IR_MAX_ARGUMENTS_SIZE] = {0};
    ir_arguments *arguments = (ir_arguments *)bytes;
    arguments->groups[0] = arguments->groups[1] = arguments->groups[2] = 1;
    for (uint32_t i = 0; i < program->signature->slot_count; i++)
        arguments->slots[i] = (ir_argument){address, .length = count};
    command launch = {.kind = COMMAND_LAUNCH,
                      .program = program,
                      .arguments = arguments,
                      .arguments_size = program->signature->arguments_size};
    vulkan_stream *stream = NULL;
    plait_status status = vulkan_stream_create(device, &stream);
    if (status == PLAIT_OK) status = vulkan_queue.submit(device, stream, &launch);
    if (status == PLAIT_OK) status = vulkan_stream_finish(stream);
    if (stream) vulkan_stream_release(stream);
    return status;
}

plait_status vulkan_probe(vulkan_device *device, const executable *code, uint32_t *words, uint32_t count) {
    backend_program *program = NULL;
    device_memory memory = {0};
    size_t size = count * sizeof *words;
    plait_status status = vulkan_program_load(device, code, &program);
    if (status == PLAIT_OK) status = vulkan_allocate(device, USE_MAPPED, size, &memory);
    if (status == PLAIT_OK) {
        memcpy(memory.host, words, size);
        status = run(device, program, memory.address, count);
    }
    if (status == PLAIT_OK) memcpy(words, memory.host, size);
    vulkan_release(device, &memory);
    if (program) vulkan_program_unload(device, program);
    return status;
}

plait_status vulkan_probe_loops(vulkan_device *device) {
    enum { ITERATIONS = 70000 };
    static const unsigned char source[] = {
#include "embedded/count_iterations.wgsl.inc"
    };
    struct arena arena = {0};
    plait_kernel_desc desc;
    executable code;
    uint32_t words[] = {ITERATIONS, 0};
    plait_status status = source_prepare(&(plait_kernel_desc){.wgsl = (const char *)source}, &desc);
    if (status == PLAIT_OK)
        status = compile_front_half(&arena, &(compiler_input){desc.name, .source = &desc}, &device->target, &code);
    if (status == PLAIT_OK) status = vulkan_probe(device, &code, words, COUNT_OF(words));
    arena_release(&arena);
    if (status != PLAIT_OK || words[1] == ITERATIONS) return status;
    return error_set(PLAIT_ERROR_NO_DEVICE,
                     "this lavapipe (%s) would give wrong results: it ended a loop of %d iterations after %u. Fix: use "
                     "a newer one, such as conda-forge's mesa-lavapipe, or device 'cpu'.",
                     device->adapter->info.version, ITERATIONS, words[1]);
}
