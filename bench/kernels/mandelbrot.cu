// The twin of mandelbrot.wgsl; N comes from the command line.
extern "C" __global__ void __launch_bounds__(256) twin(float *__restrict__ out) {
    int column = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y;
    float real = column * (3.0f / N) - 2.0f, imaginary = row * (3.0f / N) - 1.5f;
    float x = 0.0f, y = 0.0f;
    int steps = 0;
    while (steps < 256 && x * x + y * y < 4.0f) {
        float next = x * x - y * y + real;
        y = 2.0f * x * y + imaginary;
        x = next;
        steps++;
    }
    out[row * N + column] = steps;
}
