// Reading and writing single numbers.
#include "number.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "64-bit integers pass through long double");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "devices and hosts share one byte order");

const scalar_info *scalar_describe(plait_scalar type) {
    static const scalar_info scalars[] = {
        [PLAIT_BOOL] = {'b', 4, 0, 0, 1},
        [PLAIT_U32] = {'u', 4, 0, 0, UINT32_MAX},
        [PLAIT_I32] = {'i', 4, 0, INT32_MIN, INT32_MAX},
        [PLAIT_F32] = {'f', 4, 23, -FLT_MAX, FLT_MAX},
        [PLAIT_U64] = {'u', 8, 0, 0, UINT64_MAX},
        [PLAIT_I64] = {'i', 8, 0, INT64_MIN, INT64_MAX},
        [PLAIT_F64] = {'f', 8, 52, -DBL_MAX, DBL_MAX},
        [PLAIT_F16] = {'f', 2, 10, -0x1.ffcp15, 0x1.ffcp15},
        [PLAIT_BF16] = {'u', 2, 7, -0x1.fep127, 0x1.fep127}, // NumPy has no such type, so a file holds its bits
        [PLAIT_U8] = {'u', 1, 0, 0, UINT8_MAX},
        [PLAIT_I8] = {'i', 1, 0, INT8_MIN, INT8_MAX},
    };
    if ((size_t)type >= COUNT_OF(scalars))
        fail("the library has a type, %s, that this program lacks. Fix: use the program of the library's release, %s.",
             plait_scalar_name(type), plait_version());
    return &scalars[type];
}

static bool is_truth(const char *typed) {
    return strcmp(typed, "true") == 0 || strcmp(typed, "false") == 0;
}

bool number_parse(const char *typed, long double *out_value) {
    if (is_truth(typed)) {
        *out_value = typed[0] == 't';
        return true;
    }
    char *end = NULL;
    errno = 0;
    *out_value = strtold(typed, &end);
    if (errno == ERANGE && isinf(*out_value)) *out_value = copysignl(LDBL_MAX, *out_value); // too large, yet finite
    return end != typed && *end == '\0';
}

static bool is_whole_within(long double value, long double least, long double most) {
    return value >= least && value <= most && value == truncl(value);
}

bool number_parse_whole(const char *typed, uint64_t least, uint64_t most, uint64_t *out_value) {
    long double value = 0;
    if (is_truth(typed) || !number_parse(typed, &value) || !is_whole_within(value, least, most)) return false;
    *out_value = (uint64_t)value;
    return true;
}

// Of the two nearest long doubles, the one whose last bit is set, unless the text is exact. Rounding that to a narrower
// type gives what rounding the text would; rounding to the nearest twice can land on the wrong neighbour.
static long double read_rounding_to_odd(const char *typed) {
    fesetround(FE_DOWNWARD);
    long double below = strtold(typed, NULL);
    fesetround(FE_UPWARD);
    long double above = strtold(typed, NULL);
    fesetround(FE_TONEAREST);
    int exponent = 0;
    return isfinite(below) && fmodl(ldexpl(frexpl(below, &exponent), LDBL_MANT_DIG), 2) != 0 ? below : above;
}

// The nearest value's bits in IEEE 754's layout. False if a finite value would become infinite.
static bool encode_float(const char *typed, const scalar_info *scalar, uint64_t *out_bits) {
    long double value = read_rounding_to_odd(typed);
    int fraction_bits = (int)scalar->fraction_bits, bias = ilogbl(scalar->most);
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction_bits;
    uint64_t magnitude = isnan(value) ? infinity | UINT64_C(1) << (fraction_bits - 1) : infinity;
    if (fabsl(value) < 2 * scalar->most) {
        int exponent = ilogbl(fmaxl(fabsl(value), ldexpl(1, 1 - bias)));
        magnitude = (uint64_t)rintl(ldexpl(fabsl(value), fraction_bits - exponent)); // its leading 1 joins the exponent
        magnitude += (uint64_t)(exponent + bias - 1) << fraction_bits;
    }
    *out_bits = magnitude | (uint64_t)(signbit(value) != 0) << (8 * scalar->size - 1);
    return !isfinite(value) || magnitude < infinity;
}

uint64_t number_encode(const char *typed, plait_scalar type, const char *option) {
    const scalar_info *scalar = scalar_describe(type);
    const char *name = plait_scalar_name(type);
    if (scalar->fraction_bits) {
        uint64_t bits = 0;
        if (!is_truth(typed) && encode_float(typed, scalar, &bits)) return bits;
        fail("%s: %s does not fit %s. Fix: give a number from %.8Lg to %.8Lg.", option, typed, name, scalar->least,
             scalar->most);
    }
    long double value = 0;
    number_parse(typed, &value);
    if (is_whole_within(value, scalar->least, scalar->most))
        return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (type == PLAIT_BOOL) fail("%s: %s is no bool. Fix: give true or false.", option, typed);
    fail("%s: %s does not fit %s. Fix: give a whole number from %.0Lf to %.0Lf.", option, typed, name, scalar->least,
         scalar->most);
}

const char *number_spell(double value, plait_scalar type) {
    if (type == PLAIT_BOOL) return value != 0 ? "true" : "false";
    if (fabs(value) < 1e15 && value == trunc(value)) return format("%.0f", value);
    for (int digits = 1;; digits++) {
        const char *spelling = format("%.*g", digits, value);
        bool same = type == PLAIT_F32 ? strtof(spelling, NULL) == (float)value : strtod(spelling, NULL) == value;
        if (same || digits == DBL_DECIMAL_DIG) return spelling;
    }
}
