// Reading and writing single numbers.
#include "number.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LDBL_MANT_DIG >= 64, "64-bit integers pass through long double");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "devices and hosts share one byte order");

const scalar_info *scalar_describe(plait_scalar type) {
    static const scalar_info scalars[] = {
        [PLAIT_BOOL] = {'b', 4, 0, 1},
        [PLAIT_U32] = {'u', 4, 0, UINT32_MAX},
        [PLAIT_I32] = {'i', 4, INT32_MIN, INT32_MAX},
        [PLAIT_F32] = {'f', 4, -FLT_MAX, FLT_MAX},
        [PLAIT_U64] = {'u', 8, 0, UINT64_MAX},
        [PLAIT_I64] = {'i', 8, INT64_MIN, INT64_MAX},
        [PLAIT_F64] = {'f', 8, -DBL_MAX, DBL_MAX},
    };
    if ((size_t)type >= COUNT_OF(scalars))
        fail("the library has a type, %s, that this program lacks. Fix: use the program of the library's release, %s.",
             plait_scalar_name(type), plait_version());
    return &scalars[type];
}

bool number_parse(const char *typed, long double *out_value) {
    if (strcmp(typed, "true") == 0 || strcmp(typed, "false") == 0) {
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
    if (!number_parse(typed, &value) || !is_whole_within(value, least, most)) return false;
    *out_value = (uint64_t)value;
    return true;
}

uint64_t number_encode(const char *typed, plait_scalar type, const char *option) {
    const scalar_info *scalar = scalar_describe(type);
    const char *name = plait_scalar_name(type);
    long double value = 0;
    number_parse(typed, &value);
    if (scalar->kind != 'f') {
        if (is_whole_within(value, scalar->least, scalar->most))
            return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        if (type == PLAIT_BOOL) fail("%s: %s is no bool. Fix: give true or false.", option, typed);
        fail("%s: %s does not fit %s. Fix: give a whole number from %.0Lf to %.0Lf.", option, typed, name,
             scalar->least, scalar->most);
    }
    // Read again at the type's own precision, since rounding twice can land on the wrong neighbour.
    bool is_truth = typed[0] == 't' || typed[0] == 'f';
    float single = strtof(typed, NULL);
    double wide = type == PLAIT_F32 ? single : strtod(typed, NULL);
    if (is_truth || (isinf(wide) && !isinf(value)))
        fail("%s: %s does not fit %s. Fix: give a number from %.8Lg to %.8Lg.", option, typed, name, scalar->least,
             scalar->most);
    uint64_t bits = 0;
    memcpy(&bits, type == PLAIT_F32 ? (void *)&single : (void *)&wide, scalar->size);
    return bits;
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
