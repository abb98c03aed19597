// The twin of lomb_scargle.wgsl.
struct Params {
    unsigned frequencies;
};
struct __align__(8) Sample {
    float time, flux;
};

extern "C" __global__ void __launch_bounds__(128)
    twin(const unsigned *__restrict__ offsets, const Sample *__restrict__ samples,
         const float *__restrict__ angular_frequencies, float *__restrict__ powers, Params params) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, star = blockIdx.y;
    if (id >= params.frequencies) return;
    float omega = angular_frequencies[id];
    unsigned first = offsets[star], end = offsets[star + 1];

    float yy = 0.0f, yc = 0.0f, ys = 0.0f, cc = 0.0f, cs = 0.0f;
    for (unsigned i = first; i < end; i++) {
        Sample point = samples[i];
        float s, c;
        sincosf(omega * point.time, &s, &c);
        yy += point.flux * point.flux;
        yc += point.flux * c;
        ys += point.flux * s;
        cc += c * c;
        cs += c * s;
    }
    float count = end - first, ss = count - cc;

    float s, c;
    sincosf(0.5f * atan2f(2.0f * cs, cc - ss), &s, &c);
    float in_phase = c * yc + s * ys, quadrature = c * ys - s * yc;
    float norm = c * c * cc + 2.0f * c * s * cs + s * s * ss;
    powers[star * params.frequencies + id] =
        (in_phase * in_phase / norm + quadrature * quadrature / (count - norm)) / yy;
}
