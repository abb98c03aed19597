// Compiling CUDA C with NVRTC, which is loaded by the first compile. It needs no GPU and no driver.
#ifndef PLAIT_BACKENDS_CUDA_NVRTC_H
#define PLAIT_BACKENDS_CUDA_NVRTC_H

#include <pthread.h>

#include "backends/cuda/nvidia.h"
#include "backends/cuda/nvrtc_search.h"

typedef struct nvrtc_compiler {
    file_identity library;
    int architecture;
    char identity[PATH_MAX + 256]; // the library's file, the options and the architecture

    pthread_mutex_t lock; // for loading
    int version;          // 0 until it is loaded
    int target;           // once it is: the newest architecture that it knows, up to the GPU's
    nvrtc_calls calls;
} nvrtc_compiler;

// As nvrtc_search(). There is nothing to release: NVRTC, once loaded, stays.
plait_status nvrtc_find(int cuda_version, int architecture, nvrtc_compiler *out_compiler);

// Who wrote a source: our emitter, a caller, or each a part.
typedef enum nvrtc_text { NVRTC_EMITTED, NVRTC_MIXED, NVRTC_NATIVE } nvrtc_text;

// `source` ends in a zero. The image is the caller's to host_free(). It is a cubin, or for a GPU that is newer than the
// NVRTC it is PTX, which the driver compiles as it loads it. Safe from several threads at once.
plait_status nvrtc_compile(nvrtc_compiler *compiler, const char *source, nvrtc_text kind, void **out_image,
                           size_t *out_size);

#endif
