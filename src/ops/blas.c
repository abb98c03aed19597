// Products through the libraries that may be installed: OpenBLAS on cpu, and cuBLASLt on cuda.
#include <pthread.h>
#include <sys/param.h>

#include "backends/cuda/cublaslt.h"
#include "base/library.h"
#include "ops/problem.h"
#include "ops/tuned/tuned.h"
#include "runtime/device.h"

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 }; // CBLAS's numbers
enum { LEAST_PRODUCTS = 1 << 21 };                          // below this, a library costs more than it gives

static struct {
    void (*sgemm)(int order, int a_form, int b_form, int m, int n, int k, float alpha, const float *a, int a_pitch,
                  const float *b, int b_pitch, float beta, float *out, int out_pitch);
} openblas;

static void load(void) {
    library_load("libopenblas.so.0", &(library_symbol){"cblas_sgemm", 0}, 1, &openblas);
}

typedef struct blas_matrix {
    int form, pitch; // both 0 if CBLAS cannot express the strides
    int64_t batch;
} blas_matrix;

// It travels in a buffer, which lives as long as the queue or a recording needs it.
typedef struct blas_product {
    blas_matrix a, b, out;
    int batches, m, n, k;
    float alpha, beta;
} blas_product;

static blas_matrix matrix_of(const plait_tensor *tensor) {
    const int64_t *strides = tensor->strides;
    for (int dense = 2; dense > 0; dense--) {
        int64_t pitch = MAX(strides[3 - dense], tensor->shape[3 - dense] == 1 ? (int64_t)tensor->shape[dense] : 0);
        if (strides[dense] == 1 && pitch >= (int64_t)tensor->shape[dense] && pitch <= INT_MAX)
            return (blas_matrix){dense == 2 ? AS_IT_IS : TRANSPOSED, (int)pitch, strides[0]};
    }
    return (blas_matrix){0};
}

// With an alpha of 0 they would not read the factors, and so would drop a NaN that the other implementations keep.
static bool suits_blas(op_call *call, const gemm_problem *problem) {
    const plait_tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    if (out->rank != 3 || problem->alpha == 0 || !problem->k) return false;
    if (MAX(MAX(problem->m, problem->n), MAX(problem->k, problem->batches)) > INT_MAX) return false;
    if (!matrix_of(a).form || !matrix_of(b).form || matrix_of(out).form != AS_IT_IS) return false;
    return !op_overlap(call, a, out) && !op_overlap(call, b, out);
}

static bool is_large(const gemm_problem *problem) {
    return problem->m * problem->n * problem->k >= LEAST_PRODUCTS;
}

bool gemm_openblas_takes(op_call *call, const void *given) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const gemm_problem *problem = given;
    if (problem->a.type != PLAIT_F32 || problem->out.type != PLAIT_F32) return false;
    if (!is_large(problem) || !suits_blas(call, problem)) return false;
    pthread_once(&once, load);
    return openblas.sgemm;
}

static void *start_of(const plait_native_memory *memory) {
    return (char *)memory->base + memory->offset;
}

static void multiply(__attribute__((unused)) const plait_native *native, const plait_native_memory *memory,
                     __attribute__((unused)) void *user) {
    const blas_product *work = start_of(&memory[0]);
    const float *a = start_of(&memory[1]), *b = start_of(&memory[2]);
    float *out = start_of(&memory[3]);
    for (int i = 0; i < work->batches; i++)
        openblas.sgemm(ROW_MAJOR, work->a.form, work->b.form, work->m, work->n, work->k, work->alpha,
                       a + i * work->a.batch, work->a.pitch, b + i * work->b.batch, work->b.pitch, work->beta,
                       out + i * work->out.batch, work->out.pitch);
}

void gemm_openblas(op_call *call, const void *given) {
    const gemm_problem *problem = given;
    const plait_tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    blas_product work = {matrix_of(a),    matrix_of(b),    matrix_of(out), (int)problem->batches, (int)problem->m,
                         (int)problem->n, (int)problem->k, problem->alpha, problem->beta};
    plait_buffer carrier;
    if (!op_note(call, plait_buffer_create(call->device, &(plait_buffer_desc){sizeof work, .data = &work}, &carrier)))
        return;
    plait_callback_binding bindings[] = {{.buffer = carrier},
                                         {a->buffer, .range = op_range(a)},
                                         {b->buffer, .range = op_range(b)},
                                         {out->buffer, op_range(out), .written = true}};
    op_note(call, plait_dispatch_callback(call->device,
                                          &(plait_callback_desc){multiply, .bindings = bindings, .binding_count = 4}));
    op_note(call, plait_buffer_free(call->device, carrier));
}

// Seen as column-major, a row-major matrix is its own transpose. So the factors change places.
static cublaslt_product in_columns(op_call *call, const gemm_problem *problem) {
    cublaslt_product work = {call->queue->device->handle, .batches = (int32_t)problem->batches, problem->alpha,
                             problem->beta};
    const plait_tensor *tensors[] = {&problem->b, &problem->a, &problem->out};
    for (int i = 0; i < CUBLASLT_MATRICES; i++) {
        blas_matrix matrix = matrix_of(tensors[i]);
        bool is_turned = matrix.form == TRANSPOSED;
        work.matrices[i] = (cublaslt_matrix){
            tensors[i]->type, is_turned,   tensors[i]->shape[2 - is_turned], tensors[i]->shape[1 + is_turned],
            matrix.pitch,     matrix.batch};
    }
    return work;
}

// It rounds a product to 16 bits before it adds beta times the output, and so would round twice.
bool gemm_cublaslt_takes(op_call *call, const void *given) {
    const gemm_problem *problem = given;
    if (!suits_blas(call, problem) || (problem->beta != 0 && problem->out.type != PLAIT_F32)) return false;
    cublaslt_product work = in_columns(call, problem);
    return cublaslt_takes(&work, (uint64_t[]){op_address(call, &problem->b), op_address(call, &problem->a),
                                              op_address(call, &problem->out)});
}

// Before Ampere plait has no tuned kernels. On Hopper they are as fast; elsewhere they are Ampere's, and the library
// has each card's own for tensor cores, which want whole runs of 16 bytes. With few rows, memory bounds either.
bool gemm_cublaslt_wins(op_call *call, const void *given) {
    enum { AMPERE = 80, HOPPER = 90, LEAST_SIDE = 128, RUN = 8 };
    const gemm_problem *problem = given;
    unsigned architecture = tuned_card_of(call).architecture;
    if (architecture == HOPPER || !is_large(problem) || !suits_blas(call, problem)) return false;
    bool fills_tensor_cores =
        problem->a.type != PLAIT_F32 && MIN(MIN(problem->m, problem->n), problem->k) >= LEAST_SIDE;
    const plait_tensor *tensors[] = {&problem->a, &problem->b, &problem->out};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        fills_tensor_cores &= matrix_of(tensors[i]).pitch % RUN == 0 && op_is_aligned(call, tensors[i], 16);
    return (architecture < AMPERE || fills_tensor_cores) && gemm_cublaslt_takes(call, problem);
}

void gemm_cublaslt(op_call *call, const void *given) {
    const gemm_problem *problem = given;
    const plait_tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    cublaslt_product work = in_columns(call, problem);
    plait_tensor workspace = op_scratch(call, PLAIT_U8, 1, (uint64_t[]){cublaslt_workspace_bytes(work.device)});
    plait_callback_binding bindings[] = {{b->buffer, .range = op_range(b)},
                                         {a->buffer, .range = op_range(a)},
                                         {out->buffer, op_range(out), .written = true},
                                         {workspace.buffer, .written = true}};
    plait_callback_desc desc = {cublaslt_multiply, op_keep(call, &work, sizeof work), bindings, .binding_count = 4};
    if (op_is_good(call)) op_note(call, plait_dispatch_callback(call->device, &desc));
}
