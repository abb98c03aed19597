// The kernels that are timed, and running one through plait on any device.
#ifndef PLAIT_BENCH_WORKLOAD_H
#define PLAIT_BENCH_WORKLOAD_H

#include "measure.h"

// A kernel that binds up to two inputs of f32 and then an output.
typedef struct workload {
    const char *name;
    const char *wgsl, *cuda;
    uint32_t n; // its override and its twin's N, or 0 if it has none
    uint32_t groups[2], workgroup_size[2];
    unsigned input_count;
    size_t input_words, output_words;
    double tolerance;       // of a value, over the output's root mean square; 0 asks for the same bits
    double share_differing; // of the values, that may be past the tolerance
} workload;

enum { KERNEL_COUNT = 7, MAX_BINDINGS = 3 };
extern const workload kernel_workloads[KERNEL_COUNT], add_workload, negate_workload;
extern const workload sum_link, product_link, neighbour_link; // the steps of recorded chains

// The peer's copies of a workload's buffers, numbered as the bindings are. Its output starts as zeros.
typedef struct peer_buffers {
    void (*write)(void *context, unsigned buffer, size_t offset, const void *data, size_t size);
    void (*read)(void *context, unsigned buffer, size_t offset, void *out_data, size_t size);
    void *context;
} peer_buffers;

// A workload that is ready on a device. It must not move, since `dispatch` points into it.
typedef struct job {
    const workload *work;
    plait_device *device;
    plait_binding bindings[MAX_BINDINGS];
    plait_dispatch_desc dispatch;
} job;

size_t workload_bytes(const workload *work, unsigned buffer);
plait_kernel workload_compile(const workload *work, plait_device *device, const char *wgsl);

// Uniform in [0, 1).
void fill_random(float *out_values, size_t count);

// Compiles the kernel, and gives plait and any peer the same random inputs.
void job_create(job *out_job, const workload *work, plait_device *device, const peer_buffers *peer);
void job_free(job *ready);

// Queues it `rounds` times, and waits.
void job_run(const job *ready, unsigned rounds);

// How many values of the output differ from the peer's, or 0 if that is within the workload's allowance.
uint64_t job_compare(const job *ready, const peer_buffers *peer);

#endif
