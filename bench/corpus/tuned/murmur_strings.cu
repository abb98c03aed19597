// The twin of murmur_strings.wgsl.
struct Params {
    unsigned strings, seed;
};

__device__ unsigned rotl(unsigned x, unsigned n) {
    return (x << n) | (x >> (32 - n));
}

__device__ unsigned load_word(const unsigned *__restrict__ text, unsigned at) {
    unsigned shift = at % 4 * 8, low = text[at / 4];
    if (shift == 0) return low;
    return (low >> shift) | (text[at / 4 + 1] << (32 - shift));
}

__device__ unsigned scramble(unsigned k) {
    return rotl(k * 0xcc9e2d51u, 15) * 0x1b873593u;
}

extern "C" __global__ void __launch_bounds__(256)
    twin(const unsigned *__restrict__ offsets, const unsigned *__restrict__ text, unsigned *__restrict__ hashes,
         Params params) {
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= params.strings) return;
    unsigned begin = offsets[id], end = offsets[id + 1], h = params.seed, at = begin, tail = 0;
    for (; at + 4 <= end; at += 4) h = rotl(h ^ scramble(load_word(text, at)), 13) * 5 + 0xe6546b64u;
    for (unsigned i = end; i > at; i--) tail = (tail << 8) | ((const unsigned char *)text)[i - 1];
    h ^= scramble(tail) ^ (end - begin);
    h = (h ^ (h >> 16)) * 0x85ebca6bu;
    h = (h ^ (h >> 13)) * 0xc2b2ae35u;
    hashes[id] = h ^ (h >> 16);
}
