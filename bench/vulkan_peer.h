// GLSL compute shaders on plain Vulkan, as its programmer would run them: with descriptor sets, a command buffer that
// is recorded once, and a wait that polls. It is built where glslang and Khronos's headers are installed, and the
// shaders are compiled into the program.
#ifndef PLAIT_BENCH_VULKAN_PEER_H
#define PLAIT_BENCH_VULKAN_PEER_H

#include "measure.h"
#include "workload.h"

// The files kernels/*.comp.
typedef enum glsl_shader { GLSL_ADD, GLSL_NEIGHBOUR, GLSL_GEMM } glsl_shader;

typedef struct vulkan_recording {
    glsl_shader shader;
    const workload *work; // for its buffers and its grid
    unsigned steps;       // dependent dispatches. Every second one swaps the first buffer and the last
    bool is_queued;       // a run waits only after its last round, and not after each
} vulkan_recording;

// It holds one recording at a time.
typedef struct vulkan_peer {
    const char *description;
    bool runs_gemm; // the device has the subgroups and the cooperative matrices that gemm.comp assumes
    const peer_buffers *(*create)(const vulkan_recording *recording);
    contender *run; // takes no context
    void (*free)(void);
    void (*close)(void);
} vulkan_peer;

// Opens the physical device that is behind plait's. Gives NULL, with the reason, where it cannot.
const vulkan_peer *vulkan_peer_open(plait_device *device, const char **out_reason);

#endif
