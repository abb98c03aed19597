// Numbers as people type them: 42, -7, 0xff, 2.5, 1e6, inf, true. The program never leaves the C locale.
#ifndef PLAIT_CLI_NUMBER_H
#define PLAIT_CLI_NUMBER_H

#include "program.h"

// A long double holds every 64-bit integer exactly.
bool number_parse(const char *typed, long double *out_value);

bool number_parse_whole(const char *typed, uint64_t least, uint64_t most, uint64_t *out_value);

// The number's bytes as that type. Fails, quoting `option`, if the type does not hold it.
uint64_t number_encode(const char *typed, plait_scalar type, const char *option);

// The shortest text that reads back as the same value of that type.
const char *number_spell(double value, plait_scalar type);

typedef struct scalar_info {
    char kind; // NumPy's letter
    uint32_t size;
    uint32_t fraction_bits; // 0 for an integer
    long double least, most;
} scalar_info;

const scalar_info *scalar_describe(plait_scalar type);

#endif
