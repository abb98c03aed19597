// MPI has no 16-bit floats. It leaves the maximum and minimum of a NaN, and of two zeros, to the order of the operands,
// which differs from rank to rank; and MPICH 4.0 compares unsigned integers as signed. These functions stand in.
#include "collective/combine.h"

#include <sys/param.h>

#include "base/half.h"

// IEEE 754-2019's maximum and minimum, on the bits of floats with that sign bit and that infinity. A NaN wins, always
// as the same bits, and -0 is less than +0. So the order in which ranks are combined changes nothing.
static inline uint64_t float_extreme(uint64_t a, uint64_t b, uint64_t sign, uint64_t infinity, bool is_max) {
    uint64_t magnitude = sign - 1, quiet_nan = infinity | infinity >> 1;
    // Where either is negative, the larger bits are those of the smaller number.
    bool takes_larger_bits = is_max != (((a | b) & sign) != 0);
    uint64_t chosen = a ^ ((a ^ b) & -(uint64_t)((a < b) == takes_larger_bits)); // a branch would be mispredicted
    return MAX(a & magnitude, b & magnitude) > infinity ? quiet_nan : chosen;
}

// MPI gives a combining function no context, and its type has no const.
// NOLINTBEGIN(readability-non-const-parameter, bugprone-macro-parentheses)
#define COMBINE(name, word, result)                                                                                    \
    static void name(void *from, void *to, int *count, __attribute__((unused)) MPI_Datatype *datatype) {               \
        for (int i = 0, end = *count; i < end; i++) {                                                                  \
            word a = ((word *)from)[i], b = ((word *)to)[i];                                                           \
            ((word *)to)[i] = (word)(result);                                                                          \
        }                                                                                                              \
    }
#define FLOAT_EXTREMES(type, word, sign, infinity)                                                                     \
    COMBINE(max_##type, word, float_extreme(a, b, sign, infinity, true))                                               \
    COMBINE(min_##type, word, float_extreme(a, b, sign, infinity, false))

COMBINE(sum_f16, uint16_t, pack_half(unpack_half(a) + unpack_half(b)))
COMBINE(product_f16, uint16_t, pack_half(unpack_half(a) * unpack_half(b)))
COMBINE(sum_bf16, uint16_t, pack_bfloat(unpack_bfloat(a) + unpack_bfloat(b)))
COMBINE(product_bf16, uint16_t, pack_bfloat(unpack_bfloat(a) * unpack_bfloat(b)))
COMBINE(max_u32, uint32_t, MAX(a, b))
COMBINE(min_u32, uint32_t, MIN(a, b))
COMBINE(max_u64, uint64_t, MAX(a, b))
COMBINE(min_u64, uint64_t, MIN(a, b))
FLOAT_EXTREMES(f16, uint16_t, 0x8000, 0x7C00)
FLOAT_EXTREMES(bf16, uint16_t, 0x8000, 0x7F80)
FLOAT_EXTREMES(f32, uint32_t, 0x80000000, 0x7F800000)
FLOAT_EXTREMES(f64, uint64_t, 0x8000000000000000, 0x7FF0000000000000)
// NOLINTEND(readability-non-const-parameter, bugprone-macro-parentheses)

MPI_User_function *combining_function(plait_scalar type, plait_combination how) {
    static MPI_User_function *const functions[PLAIT_I8 + 1][PLAIT_COMBINE_MIN + 1] = {
        [PLAIT_U32] = {NULL, NULL, max_u32, min_u32},
        [PLAIT_U64] = {NULL, NULL, max_u64, min_u64},
        [PLAIT_F32] = {NULL, NULL, max_f32, min_f32},
        [PLAIT_F64] = {NULL, NULL, max_f64, min_f64},
        [PLAIT_F16] = {sum_f16, product_f16, max_f16, min_f16},
        [PLAIT_BF16] = {sum_bf16, product_bf16, max_bf16, min_bf16},
    };
    return functions[type][how];
}
