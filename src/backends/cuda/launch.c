// Launching a kernel, in several parts where its grid is past the driver's limits.
#include "backends/cuda/launch.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_BLOCKS_X = INT32_MAX, MAX_BLOCKS_YZ = 65535 };

// Our kernels take the arguments whole, and the caller's own take an address or a value from each slot.
bool launch_describe(const cuda_program *program, const ir_arguments *arguments, launch_form *out_form) {
    const uint32_t *groups = arguments->groups;
    void **pointers = out_form->pointers;
    nv_kernel_node *node = &out_form->node;
    *node = (nv_kernel_node){.func = program->function,
                             .gridDimX = (groups[0] - 1) / program->groups_per_block + 1,
                             .gridDimY = groups[1],
                             .gridDimZ = groups[2],
                             .blockDimX = program->block[0],
                             .blockDimY = program->block[1],
                             .blockDimZ = program->block[2],
                             .sharedMemBytes = program->dynamic_shared_bytes};
    if (program->native) {
        for (uint32_t i = 0; i < program->native->slot_count; i++) {
            uint32_t offset = program->native->slots[i].value_offset;
            pointers[i] = offset ? (char *)arguments + offset : (char *)&arguments->slots[i].address;
        }
        node->kernelParams = pointers;
    } else {
        void *extra[] = {(void *)NV_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, (void *)arguments,
                         (void *)NV_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, (void *)&program->arguments_size, NULL};
        node->extra = memcpy(pointers, extra, sizeof extra);
    }
    return node->gridDimX <= MAX_BLOCKS_X && node->gridDimY <= MAX_BLOCKS_YZ && node->gridDimZ <= MAX_BLOCKS_YZ;
}

static nv_result send(const nv_kernel_node *node, nv_stream stream) {
    return driver.launch(node->func, node->gridDimX, node->gridDimY, node->gridDimZ, node->blockDimX, node->blockDimY,
                         node->blockDimZ, node->sharedMemBytes, stream, node->kernelParams, node->extra);
}

// Kept out of line, so that other launches do not pay for its copy of the arguments.
__attribute__((noinline)) static nv_result send_in_parts(const cuda_program *program, const ir_arguments *arguments,
                                                         nv_stream stream) {
    _Alignas(16) char bytes[IR_MAX_ARGUMENTS_SIZE];
    ir_arguments *part = memcpy(bytes, arguments, program->arguments_size);
    launch_form form;
    launch_describe(program, part, &form);
    const nv_kernel_node whole = form.node;
    nv_result result = 0;
    for (uint64_t z = 0; z < whole.gridDimZ && !result; z += MAX_BLOCKS_YZ)
        for (uint64_t y = 0; y < whole.gridDimY && !result; y += MAX_BLOCKS_YZ)
            for (uint64_t x = 0; x < whole.gridDimX && !result; x += MAX_BLOCKS_X) {
                memcpy(part->first, (uint32_t[]){x, y, z}, sizeof part->first);
                form.node.gridDimX = MIN(whole.gridDimX - x, MAX_BLOCKS_X);
                form.node.gridDimY = MIN(whole.gridDimY - y, MAX_BLOCKS_YZ);
                form.node.gridDimZ = MIN(whole.gridDimZ - z, MAX_BLOCKS_YZ);
                result = send(&form.node, stream);
            }
    return result;
}

// The caller's own kernel could not be told where its part starts, so the driver refuses such a grid.
nv_result launch_on_stream(const cuda_program *program, const ir_arguments *arguments, nv_stream stream) {
    launch_form form;
    bool is_whole = launch_describe(program, arguments, &form) || program->native;
    return is_whole ? send(&form.node, stream) : send_in_parts(program, arguments, stream);
}
