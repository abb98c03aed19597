// Large f32 products on cpu through OpenBLAS, where it is installed.
#include <pthread.h>
#include <sys/param.h>

#include "base/library.h"
#include "ops/problem.h"
#include "plait/native.h"

enum { ROW_MAJOR = 101, AS_IT_IS = 111, TRANSPOSED = 112 }; // CBLAS's numbers
enum { LEAST_PRODUCTS = 1 << 21 };                          // below this, its threads cost more than they give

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

// With an alpha of 0 it would not read the factors, and so would drop a NaN that the other implementations keep.
bool gemm_openblas_takes(op_call *call, const void *given) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const gemm_problem *problem = given;
    const plait_tensor *a = &problem->a, *b = &problem->b, *out = &problem->out;
    if (a->type != PLAIT_F32 || out->type != PLAIT_F32 || out->rank != 3 || problem->alpha == 0) return false;
    if (MAX(MAX(problem->m, problem->n), MAX(problem->k, problem->batches)) > INT_MAX) return false;
    if (problem->m * problem->n * problem->k < LEAST_PRODUCTS) return false;
    if (!matrix_of(a).form || !matrix_of(b).form || matrix_of(out).form != AS_IT_IS) return false;
    if (op_overlap(call, a, out) || op_overlap(call, b, out)) return false;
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
