// NumPy's .npy files, of format versions 1 to 3.
#ifndef PLAIT_CLI_NPY_H
#define PLAIT_CLI_NPY_H

#include "bytes.h"

enum { NPY_MAX_RANK = 64 };

typedef struct npy_shape {
    uint32_t rank;
    uint64_t sizes[NPY_MAX_RANK];
} npy_shape;

typedef struct npy_field npy_field;

// Items of one dtype, in C order: a whole array, or one field of a record.
typedef struct npy_items {
    char kind; // NumPy's letter: 'f', 'i', 'u' and so on
    bool big_endian;
    uint64_t item_size;
    const npy_field *fields; // of a structured dtype, without its padding
    npy_shape shape;
    uint64_t count;
} npy_items;

struct npy_field {
    const npy_field *next;
    const char *name;
    uint64_t offset;
    npy_items items;
};

typedef struct npy_array {
    const char *descr; // the dtype as a Python literal, in UTF-8
    npy_items items;
    bytes storage;
    uint8_t *data; // within `storage`
} npy_array;

// Whether the name ends in .npy. Fails for .npz, which would otherwise pass for raw bytes.
bool npy_is_named(const char *path);
bool npy_has_magic(const bytes *contents);

// Takes over `contents`. An array in Fortran order is rearranged.
npy_array npy_parse(const char *path, bytes contents);

// An array with no data yet.
npy_array npy_describe(const char *path, const char *descr, const npy_shape *shape);

// All that comes before the array's data in a file.
bytes npy_header(const npy_array *array);

// As Python prints them: "float64", "(3,)".
const char *npy_spell_dtype(char kind, uint64_t item_size);
const char *npy_spell_shape(const npy_shape *shape);

#endif
