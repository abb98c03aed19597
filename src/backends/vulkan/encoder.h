// Writing launches, copies and fills into a command buffer, with the barriers between them. A stream's batches and a
// recording's one command buffer are both written this way.
//
// Kernels reach memory by address, so barriers are global ones. Each names only the stages on its two sides. That is
// enough for commands further apart too, since Vulkan chains the dependencies.
#ifndef PLAIT_BACKENDS_VULKAN_ENCODER_H
#define PLAIT_BACKENDS_VULKAN_ENCODER_H

#include "backends/vulkan/program.h"

typedef struct vulkan_encoder {
    vulkan_device *device;
    vk_CommandBuffer commands;
    vk_Pipeline bound;
    uint32_t stages;       // of the commands since the last barrier, which the next ones may have to follow
    uint32_t host_sources; // the stages that have written memory which the host may read
} vulkan_encoder;

static inline uint32_t vulkan_stage_of(const command *work) {
    return work->kind == COMMAND_LAUNCH ? vk_PIPELINE_STAGE_COMPUTE_SHADER_BIT : vk_PIPELINE_STAGE_TRANSFER_BIT;
}

// Makes what comes next, in those stages, follow all that came before.
void vulkan_encode_barrier(vulkan_encoder *encoder, uint32_t next_stages);

// A grid past the driver's limits takes several dispatches, its *parts*, each of which is told its first workgroup.
uint64_t vulkan_count_parts(const vulkan_device *device, const command *launch);

// The USE_ARGUMENTS memory that each part needs: 0, or a multiple of 16 bytes.
static inline uint32_t vulkan_argument_bytes(const command *launch) {
    const vulkan_program *program = launch->program;
    return program->info.reads_argument_memory ? program->signature->arguments_size : 0;
}

// `arguments` is that much memory at `offset` in it, which must last until the command buffer has run.
void vulkan_encode_part(vulkan_encoder *encoder, const command *launch, uint64_t part, const device_memory *arguments,
                        uint64_t offset);

// A COMMAND_COPY or a COMMAND_FILL, of any bytes.
void vulkan_encode_transfer(vulkan_encoder *encoder, const command *work);

// Makes what the commands wrote visible to the host where it may look, and ends the command buffer.
vk_Result vulkan_encode_end(vulkan_encoder *encoder);

#endif
