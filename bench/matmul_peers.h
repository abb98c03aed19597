// What plait's matmul is timed against, and a matmul that is ready on one of plait's devices.
#ifndef PLAIT_BENCH_MATMUL_PEERS_H
#define PLAIT_BENCH_MATMUL_PEERS_H

#include "measure.h"

typedef struct matmul_case {
    uint64_t m, n, k;
    plait_scalar type, out_type; // the second is by default the first
    bool transposes_a, transposes_b;
} matmul_case;

// It must not move, since `desc` points into it.
typedef struct matmul_job {
    plait_device *device;
    plait_tensor a, b, out;
    plait_gemm_desc desc;
} matmul_job;

// The operands are seeded, and the same on every device.
void matmul_job_create(matmul_job *out_job, plait_device *device, const matmul_case *shape);
void matmul_job_free(matmul_job *ready);
contender matmul_job_run;

// The result, as f32, for the caller to free().
float *matmul_job_read(const matmul_job *ready);

// It holds one matmul at a time.
typedef struct matmul_peer {
    const char *description;
    const char *(*open)(plait_device *ours); // gives why it is absent, or NULL
    void (*create)(const matmul_case *shape, const matmul_job *ours);
    contender *run;       // takes no context
    float *(*read)(void); // as matmul_job_read()
    void (*free)(void);
    void (*close)(void); // optional
} matmul_peer;

// OpenBLAS takes only f32, and gemm.comp only f16 of 4096^3.
extern const matmul_peer openblas_peer, plait_cuda_peer, cublas_peer, gemm_comp_peer;

#endif
