// The twin of edit_distance.wgsl.
struct Params {
    unsigned pairs;
};

constexpr unsigned LONGEST = 32;

extern "C" __global__ void __launch_bounds__(128)
    twin(const unsigned *__restrict__ offsets, const unsigned char *__restrict__ text, unsigned *__restrict__ distances,
         Params params) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= params.pairs) return;
    unsigned a = offsets[2 * id], b = offsets[2 * id + 1];
    unsigned a_length = min(b - a, LONGEST), b_length = min(offsets[2 * id + 2] - b, LONGEST);

    unsigned row[LONGEST + 1];
    for (unsigned j = 0; j <= b_length; j++) row[j] = j;
    for (unsigned i = 0; i < a_length; i++) {
        unsigned wanted = text[a + i], diagonal = i, left = i + 1;
        row[0] = left;
        for (unsigned j = 0; j < b_length; j++) {
            unsigned above = row[j + 1];
            left = min(min(left, above) + 1, diagonal + (text[b + j] != wanted));
            row[j + 1] = left;
            diagonal = above;
        }
    }
    distances[id] = row[b_length];
}
