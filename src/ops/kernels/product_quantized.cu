// Products of a row with Q4_0 or Q8_0 weights, whose strides count bytes. A thread holds the 32 values that one block
// of weights meets, and takes that block from each column of a strip. Weights become f32 exactly.
// Settings: BITS, STRIP, WARPS, BLOCKS, and AHEAD: how many columns' loads are under way.
constexpr int BLOCK_LEVELS = 32, WORDS = BITS, BLOCK_BYTES = 2 + 4 * WORDS, THREADS = WARPS * 32;

// With the exponent of 2^23 above them, bits count as an integer, which a subtraction frees.
INLINE float field(unsigned word, unsigned mask, float zero) {
    if (DENORMAL) return __uint_as_float(word & mask);
    unsigned bits;
    asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(bits) : "r"(word), "r"(mask), "r"(0x4b000000));
    return __uint_as_float(bits) - (0x1p23f + zero);
}

// A block is an f16 scale and then its weights, at any even address: these are the aligned words that hold it.
struct block {
    unsigned words[WORDS + 1], shift;

    INLINE void load(const unsigned char *start) {
        const unsigned long long address = (unsigned long long)start;
        UNROLLED (int i = 0; i <= WORDS; i++) words[i] = __ldg((const unsigned *)(address & ~3ull) + i);
        shift = address % 4 * 8;
    }

    // The high half of each Q4_0 byte is left in place, so its sum is 16 times too large, and likewise odd bytes'.
    INLINE float times(const float (&values)[BLOCK_LEVELS]) const {
        float sums[4] = {};
        UNROLLED (int i = 0; i < WORDS; i++) {
            const unsigned word = __funnelshift_rc(words[i], words[i + 1], shift + 16) ^ (BITS == 8 ? 0x80808080 : 0);
            UNROLLED (int place = 0; place < 32; place += BITS) {
                const int low = place % 16, level = 4 * i + place / 8 + place % 8 * 4;
                const float weight = field(word >> (place - low), (1 << BITS) - 1 << low, 1 << BITS - 1 << low);
                sums[low / 4] = fmaf(weight, values[level], sums[low / 4]);
            }
        }
        float sum = fmaf(sums[2], 0x1p-8f, sums[0]);
        if (BITS == 4) sum = fmaf(sums[3], 0x1p-12f, fmaf(sums[1], 0x1p-4f, sum));
        return sum;
    }

    INLINE float scale() const {
        return widen(f16{(unsigned short)(words[0] >> shift)});
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) product_quantized(PRODUCT_PARAMETERS) {
    // The sums are here so that the loop over columns can stay a loop, and fit the instruction cache.
    __shared__ float sums[STRIP][THREADS];
    const unsigned row = blockIdx.x % shape.rows, first = blockIdx.x / shape.rows * STRIP;
    const unsigned last = shape.columns - 1 - first, pitch = shape.right.line, count = shape.depth / BLOCK_LEVELS;
    left += row * shape.left.line, right += first * shape.right.line;
    UNROLLED (int i = 0; i < STRIP; i++) sums[i][threadIdx.x] = 0;

    block blocks[AHEAD];
    auto load = [&](block &to, unsigned column, unsigned number) {
        to.load(right + (min(column, last) * pitch + number * BLOCK_BYTES));
    };
    UNROLLED (int i = 0; i < AHEAD; i++) load(blocks[i], i, min(threadIdx.x, count - 1));
    for (unsigned number = threadIdx.x; number < count; number += THREADS) {
        float values[BLOCK_LEVELS];
        UNROLLED (int i = 0; i < BLOCK_LEVELS; i += vector<INPUT>::size) {
            const vector<INPUT> loaded = load_vector(left + number * BLOCK_LEVELS + i);
            UNROLLED (int j = 0; j < loaded.size; j++) values[i + j] = widen(loaded.at[j]);
        }
#if DENORMAL
        float peak = 1, offset = 0;
        UNROLLED (int i = 0; i < BLOCK_LEVELS; i++) peak = fmaxf(peak, fabsf(values[i]));
        const unsigned exponent = __float_as_uint(peak) & 0x7f800000;
        const float up = __uint_as_float((381u << 23) - exponent), down = __uint_as_float(exponent);
        UNROLLED (int i = 0; i < BLOCK_LEVELS; i++)
            values[i] *= up, offset = fmaf(values[i], -0x1p-127f * (1 << BITS - 1), offset);
#endif
        ROLLED (unsigned column = 0; column < STRIP; column += AHEAD) {
            // After the strip's last columns come its first again, further along.
            const bool wraps = column + AHEAD == STRIP;
            const unsigned next = wraps && number + THREADS < count ? number + THREADS : number;
            UNROLLED (int i = 0; i < AHEAD; i++) {
                float &sum = sums[column + i][threadIdx.x];
#if DENORMAL
                sum = fmaf(fmaf(blocks[i].times(values), 0x1p22f, offset) * down, blocks[i].scale(), sum);
#else
                sum = fmaf(blocks[i].times(values), blocks[i].scale(), sum);
#endif
                load(blocks[i], (next > number ? 0 : column + (wraps ? 0 : AHEAD)) + i, next);
            }
        }
    }

    __syncthreads();
    for (unsigned column = threadIdx.x / 32; column < STRIP; column += WARPS) {
        float sum = 0;
        UNROLLED (int i = 0; i < THREADS; i += 32) sum += sums[column][i + threadIdx.x % 32];
        sum = sum_lanes<1, 32>(sum);
        if (threadIdx.x % 32 == 0) output_row(shape, bias, output, 0, row).write(first + column, sum);
    }
}
