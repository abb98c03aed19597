// What plait's matmul is timed against, and a matmul that is ready on one of plait's devices.
#include "matmul_peers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "vulkan_peer.h"

static plait_tensor new_matrix(plait_device *device, plait_scalar type, uint64_t rows, uint64_t columns) {
    plait_tensor made;
    plait_buffer_desc desc = {.type = type, .rank = 2, .shape = (uint64_t[]){rows, columns}};
    require(plait_tensor_create(device, &desc, &made));
    return made;
}

static plait_tensor transposed(const plait_tensor *matrix) {
    plait_tensor view;
    require(plait_tensor_transpose(matrix, 0, 1, &view));
    return view;
}

static plait_tensor new_operand(plait_device *device, plait_scalar type, const uint64_t *shape, bool is_transposed,
                                uint64_t seed) {
    plait_tensor made = new_matrix(device, type, shape[is_transposed], shape[!is_transposed]);
    require(plait_random(device, &(plait_random_desc){&made, .seed = seed}));
    return is_transposed ? transposed(&made) : made;
}

void matmul_job_create(matmul_job *out_job, plait_device *device, const matmul_case *shape) {
    *out_job = (matmul_job){device,
                            new_operand(device, shape->type, (uint64_t[]){shape->m, shape->k}, shape->transposes_a, 0),
                            new_operand(device, shape->type, (uint64_t[]){shape->k, shape->n}, shape->transposes_b, 1),
                            new_matrix(device, shape->out_type ? shape->out_type : shape->type, shape->m, shape->n),
                            {&out_job->a, &out_job->b, .out = &out_job->out}};
}

void matmul_job_free(matmul_job *ready) {
    require(plait_buffer_free(ready->device, ready->a.buffer));
    require(plait_buffer_free(ready->device, ready->b.buffer));
    require(plait_buffer_free(ready->device, ready->out.buffer));
}

void matmul_job_run(void *context, unsigned rounds) {
    const matmul_job *ready = context;
    while (rounds--) require(plait_gemm(ready->device, &ready->desc));
    require(plait_wait(ready->device, PLAIT_FOREVER));
}

// A row-major copy in f32 or f16, for the caller to free().
static void *read_matrix(plait_device *device, const plait_tensor *matrix, plait_scalar type) {
    plait_tensor copy = new_matrix(device, type, matrix->shape[0], matrix->shape[1]);
    size_t size = plait_tensor_count(matrix) * (type == PLAIT_F32 ? 4 : 2);
    void *values = allocate_or_die(size);
    require(plait_cast(device, matrix, &copy));
    require(plait_buffer_read(device, copy.buffer, 0, values, size));
    require(plait_buffer_free(device, copy.buffer));
    return values;
}

float *matmul_job_read(const matmul_job *ready) {
    return read_matrix(ready->device, &ready->out, PLAIT_F32);
}

// OpenBLAS

static struct {
    void (*sgemm)(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int a_pitch,
                  const float *b, int b_pitch, float beta, float *out, int out_pitch);
    matmul_case shape;
    float *a, *b, *out;
} blas;

static const char *open_openblas(__attribute__((unused)) plait_device *ours) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (library) *(void **)&blas.sgemm = dlsym(library, "cblas_sgemm");
    return blas.sgemm ? NULL : "there is no libopenblas.so.0. Fix: install OpenBLAS.";
}

static float *read_as_stored(plait_device *device, const plait_tensor *operand, bool is_transposed) {
    plait_tensor stored = is_transposed ? transposed(operand) : *operand;
    return read_matrix(device, &stored, PLAIT_F32);
}

static void create_openblas(const matmul_case *shape, const matmul_job *ours) {
    blas.shape = *shape;
    blas.a = read_as_stored(ours->device, &ours->a, shape->transposes_a);
    blas.b = read_as_stored(ours->device, &ours->b, shape->transposes_b);
    blas.out = allocate_or_die(shape->m * shape->n * sizeof *blas.out);
}

static void run_openblas(__attribute__((unused)) void *context, unsigned rounds) {
    enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 }; // CBLAS's numbers
    int m = (int)blas.shape.m, n = (int)blas.shape.n, k = (int)blas.shape.k;
    bool turns_a = blas.shape.transposes_a, turns_b = blas.shape.transposes_b;
    while (rounds--)
        blas.sgemm(ROW_MAJOR, turns_a ? TRANSPOSED : AS_IT_IS, turns_b ? TRANSPOSED : AS_IT_IS, m, n, k, 1, blas.a,
                   turns_a ? m : k, blas.b, turns_b ? k : n, 0, blas.out, n);
}

static float *read_openblas(void) {
    size_t size = blas.shape.m * blas.shape.n * sizeof *blas.out;
    return memcpy(allocate_or_die(size), blas.out, size);
}

static void free_openblas(void) {
    free(blas.a);
    free(blas.b);
    free(blas.out);
}

const matmul_peer openblas_peer = {"OpenBLAS",    open_openblas, create_openblas, run_openblas, read_openblas,
                                   free_openblas, NULL};

// plait's cuda device, with its own kernels or with cuBLASLt's

static plait_device *cuda;
static matmul_job on_cuda;

static const char *open_cuda(__attribute__((unused)) plait_device *ours) {
    return plait_device_open("cuda", &cuda) == PLAIT_OK ? NULL : plait_last_error();
}

static void create_on_cuda(const matmul_case *shape, __attribute__((unused)) const matmul_job *ours) {
    matmul_job_create(&on_cuda, cuda, shape);
}

static void create_on_cublas(const matmul_case *shape, const matmul_job *ours) {
    create_on_cuda(shape, ours);
    on_cuda.desc.implementation = "cublaslt";
}

static void run_on_cuda(__attribute__((unused)) void *context, unsigned rounds) {
    matmul_job_run(&on_cuda, rounds);
}

static float *read_on_cuda(void) {
    return matmul_job_read(&on_cuda);
}

static void free_on_cuda(void) {
    matmul_job_free(&on_cuda);
}

static void close_cuda(void) {
    require(plait_device_close(cuda));
}

static const char *open_cublas(plait_device *ours) {
    const char *reason = open_cuda(ours);
    if (reason) return reason;
    create_on_cublas(&(matmul_case){64, 64, 64, .type = PLAIT_F32}, NULL);
    bool is_installed = plait_gemm(cuda, &on_cuda.desc) == PLAIT_OK;
    free_on_cuda();
    if (!is_installed) close_cuda();
    return is_installed ? NULL : "there is no cuBLASLt. Fix: run `pip install nvidia-cublas`.";
}

const matmul_peer plait_cuda_peer = {"plait on cuda", open_cuda,    create_on_cuda, run_on_cuda,
                                     read_on_cuda,    free_on_cuda, close_cuda};
const matmul_peer cublas_peer = {
    "cuBLASLt, with no TF32", open_cublas, create_on_cublas, run_on_cuda, read_on_cuda, free_on_cuda, close_cuda};

// kernels/gemm.comp on plain Vulkan. It always gets the layout that it is written for, and gives f32.

enum { SIDE = 4096, TILE = 128, ELEMENTS = SIDE * SIDE };

static const workload gemm_workload = {
    .groups = {SIDE / TILE, SIDE / TILE, 1},
    .buffer_count = 3,
    .buffers = {{.words = ELEMENTS / 2}, {.words = ELEMENTS / 2}, {.words = ELEMENTS}}};
static const vulkan_peer *vulkan;
static const peer_buffers *on_vulkan;

static const char *open_gemm_comp(plait_device *ours) {
    const char *reason;
    vulkan = vulkan_peer_open(ours, &reason);
    if (!vulkan || vulkan->runs_gemm) return reason;
    vulkan->close();
    return "gemm.comp needs subgroups of 32, and cooperative matrices of 16 by 16.";
}

static void create_gemm_comp(__attribute__((unused)) const matmul_case *shape, const matmul_job *ours) {
    on_vulkan = vulkan->create(&(vulkan_recording){GLSL_GEMM, &gemm_workload, .steps = 1, .is_queued = true});
    plait_tensor operands[] = {ours->a, transposed(&ours->b)};
    for (unsigned i = 0; i < COUNT_OF(operands); i++) {
        void *halves = read_matrix(ours->device, &operands[i], PLAIT_F16);
        on_vulkan->write(on_vulkan->context, i, 0, halves, workload_bytes(&gemm_workload, i));
        free(halves);
    }
}

static void run_gemm_comp(void *context, unsigned rounds) {
    vulkan->run(context, rounds);
}

static float *read_gemm_comp(void) {
    float *values = allocate_or_die(ELEMENTS * sizeof *values);
    on_vulkan->read(on_vulkan->context, 2, 0, values, ELEMENTS * sizeof *values);
    return values;
}

static void free_gemm_comp(void) {
    vulkan->free();
}

static void close_gemm_comp(void) {
    vulkan->close();
}

const matmul_peer gemm_comp_peer = {"gemm.comp, with cooperative matrices on plain Vulkan",
                                    open_gemm_comp,
                                    create_gemm_comp,
                                    run_gemm_comp,
                                    read_gemm_comp,
                                    free_gemm_comp,
                                    close_gemm_comp};
