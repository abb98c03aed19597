// The bench kernels' work as plain C loops with OpenMP, each as its author would write it for a CPU. plait-bench
// compiles this at run time, with N defined.
#include <math.h>
#include <stddef.h>

#ifndef N
#define N 1024
#endif

void loop_saxpy(const float *restrict a, const float *restrict b, float *restrict out) {
#pragma omp parallel for
    for (size_t i = 0; i < (size_t)N * N; i++) out[i] = 2.5f * a[i] + b[i];
}

void loop_stencil(const float *restrict a, const float *restrict b, float *restrict out) {
#pragma omp parallel for
    for (size_t y = 1; y < N - 1; y++) {
        for (size_t i = y * N + 1; i < y * N + N - 1; i++)
            out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - N] + a[i + N] - b[i]);
    }
}

void loop_dot(const float *restrict a, const float *restrict b, float *restrict out) {
#pragma omp parallel for
    for (size_t row = 0; row < N; row++) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = row * N; i < row * N + N; i++) sum += a[i] * b[i];
        out[row] = sum;
    }
}

void loop_histogram(const float *restrict a, __attribute__((unused)) const float *b, unsigned *restrict out) {
#pragma omp parallel for reduction(+ : out[:256])
    for (size_t i = 0; i < (size_t)N * N; i++) out[(unsigned)(a[i] * 256)]++;
}

void loop_nbody(const float (*restrict a)[4], __attribute__((unused)) const float *b, float (*restrict out)[4]) {
#pragma omp parallel for
    for (size_t i = 0; i < N; i++) {
        float x = 0, y = 0, z = 0;
#pragma omp simd reduction(+ : x, y, z)
        for (size_t j = 0; j < N; j++) {
            float dx = a[j][0] - a[i][0], dy = a[j][1] - a[i][1], dz = a[j][2] - a[i][2];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float weight = a[j][3] * inverse * inverse * inverse;
            x += dx * weight, y += dy * weight, z += dz * weight;
        }
        out[i][0] = x, out[i][1] = y, out[i][2] = z, out[i][3] = 0;
    }
}

void loop_mandelbrot(__attribute__((unused)) const float *a, __attribute__((unused)) const float *b, float *out) {
#pragma omp parallel for schedule(dynamic)
    for (size_t row = 0; row < N; row++) {
        for (size_t column = 0; column < N; column++) {
            float cx = (float)column * (3.0f / N) - 2, cy = (float)row * (3.0f / N) - 1.5f, x = 0, y = 0;
            unsigned steps = 0;
            for (; steps < 256 && x * x + y * y < 4; steps++) {
                float next = x * x - y * y + cx;
                y = 2 * x * y + cy;
                x = next;
            }
            out[row * N + column] = (float)steps;
        }
    }
}

void loop_matmul(const float *restrict a, const float *restrict b, float *restrict out) {
#pragma omp parallel for
    for (size_t i = 0; i < N; i++) {
        for (size_t j = 0; j < N; j++) out[i * N + j] = 0;
        for (size_t k = 0; k < N; k++) {
            for (size_t j = 0; j < N; j++) out[i * N + j] += a[i * N + k] * b[k * N + j];
        }
    }
}
